-- The tables through which live calls travel between servers and desks. The unlogged ones stay out of the write-ahead
-- log, and so out of its archives and of standbys. A server that finds its rows gone writes them again.

-- Desks that have had a call, in the order of their first.
CREATE TABLE desks_seen (desk TEXT PRIMARY KEY, first_seen_at TIMESTAMPTZ NOT NULL DEFAULT now());

-- A row for each connection of a server, so that a late statement from an earlier one changes nothing. The first
-- word of its id stays the same for as long as the server runs.
CREATE UNLOGGED TABLE live_servers (id TEXT PRIMARY KEY, seen_at TIMESTAMPTZ NOT NULL DEFAULT now());

-- A row is replaced several times a second: it is neither compressed nor moved out of line.
CREATE UNLOGGED TABLE live_calls (
    server TEXT NOT NULL REFERENCES live_servers ON DELETE CASCADE, key TEXT NOT NULL, desk TEXT NOT NULL,
    copy BYTEA NOT NULL, PRIMARY KEY (key, server)
) WITH (fillfactor = 30, toast_tuple_target = 8160);
CREATE INDEX live_calls_by_desk ON live_calls (desk);

CREATE UNLOGGED TABLE live_parts (
    server TEXT NOT NULL, key TEXT NOT NULL, number INTEGER NOT NULL, part BYTEA NOT NULL,
    PRIMARY KEY (key, server, number), FOREIGN KEY (key, server) REFERENCES live_calls ON DELETE CASCADE
);

CREATE UNLOGGED TABLE live_commands (
    id BIGINT GENERATED ALWAYS AS IDENTITY PRIMARY KEY, sent_at TIMESTAMPTZ NOT NULL DEFAULT now(),
    command JSONB NOT NULL CHECK (length(CAST(command AS TEXT)) < 4096)
);

-- It runs as the sender, whom the audit trail then names. A stated profile is entered without its values, which may
-- later prove to have been said of an operator.
CREATE FUNCTION announce_command() RETURNS trigger LANGUAGE plpgsql SET search_path = callerscope, pg_temp AS $$
BEGIN
    INSERT INTO audit_trail (at, login, action, uid, detail) VALUES (0, '', CASE NEW.command ->> 'type'
        WHEN 'Correct' THEN CASE WHEN NEW.command ->> 'label' IS NULL THEN 'answer withdrawn' ELSE 'answer stated' END
        WHEN 'CorrectProfile' THEN 'labels stated'
        WHEN 'StateRoles' THEN 'roles stated'
        WHEN 'NameIncident' THEN 'incident named'
        WHEN 'Keep' THEN CASE NEW.command ->> 'keep' WHEN 'true' THEN 'audio kept' ELSE 'keep withdrawn' END
    END, NEW.command ->> 'key', concat_ws(': ', 'live', NEW.command ->> 'label'));
    NOTIFY callerscope_servers;
    RETURN NULL;
END $$;
CREATE TRIGGER announce AFTER INSERT ON live_commands FOR EACH ROW EXECUTE FUNCTION announce_command();
