-- Who may do what to the live tables. It runs after access.sql.

GRANT SELECT, INSERT, UPDATE, DELETE ON desks_seen, live_servers, live_calls, live_parts TO {server};
GRANT SELECT, DELETE ON live_commands TO {server};
CREATE POLICY publish ON desks_seen TO {server} USING (true);
CREATE POLICY publish ON live_servers TO {server} USING (true);
CREATE POLICY publish ON live_calls TO {server} USING (true);
CREATE POLICY publish ON live_parts TO {server} USING (true);
CREATE POLICY obey ON live_commands TO {server} USING (true);

GRANT SELECT ON desks_seen, live_servers, live_calls, live_parts TO {operator}, {supervisor};
GRANT INSERT (command) ON live_commands TO {operator}, {supervisor};
GRANT DELETE ON desks_seen TO {supervisor};
CREATE POLICY every ON desks_seen TO {supervisor} USING (true);
CREATE POLICY every ON live_servers TO {operator}, {supervisor} USING (true);
CREATE POLICY every ON live_calls TO {supervisor} USING (true);
CREATE POLICY own ON live_calls TO {operator} USING (desk = ANY (ARRAY(SELECT desk FROM desk_users)));

-- These two see live_calls as the user does.
CREATE POLICY own ON live_parts TO {operator}, {supervisor}
    USING (EXISTS (SELECT FROM live_calls WHERE live_calls.key = live_parts.key));
CREATE POLICY own ON live_commands FOR INSERT TO {operator}, {supervisor}
    WITH CHECK (EXISTS (SELECT FROM live_calls WHERE key = command ->> 'key'));
