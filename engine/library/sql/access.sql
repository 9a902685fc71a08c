-- Who may do what. It starts from nothing, so it can be run again. The tables' owner is not bound by it.

REVOKE ALL ON ALL TABLES IN SCHEMA callerscope FROM {operator}, {supervisor}, {server};
DO $$
DECLARE
    each RECORD;
BEGIN
    FOR each IN SELECT tablename, policyname FROM pg_policies WHERE schemaname = 'callerscope' LOOP
        EXECUTE format('DROP POLICY %I ON %I', each.policyname, each.tablename);
    END LOOP;
    FOR each IN SELECT tablename FROM pg_tables WHERE schemaname = 'callerscope' LOOP
        EXECUTE format('ALTER TABLE %I ENABLE ROW LEVEL SECURITY', each.tablename);
    END LOOP;
END $$;

-- Everyone

GRANT USAGE ON SCHEMA callerscope TO {operator}, {supervisor}, {server};
GRANT SELECT ON schema_version, library, desk_users, tombstones, audit_trail, originals
    TO {operator}, {supervisor}, {server};
GRANT UPDATE (revision) ON library TO {operator}, {supervisor}, {server};
GRANT INSERT ON audit_trail TO {operator}, {supervisor}, {server};
GRANT SELECT, INSERT, UPDATE ON calls, records, catalogue, descriptions, timelines TO {operator}, {supervisor}, {server};
GRANT SELECT, INSERT, UPDATE, DELETE ON audio, transcripts, running_calls, running_timelines, running_audio
    TO {operator}, {supervisor}, {server};
GRANT SELECT, INSERT ON stale_arousal TO {operator}, {supervisor}, {server};
CREATE POLICY everyone ON schema_version USING (true);
CREATE POLICY everyone ON library USING (true);
CREATE POLICY everyone ON tombstones USING (true);  -- they hold only hashes

-- Supervisors, and servers, which import and apply the retention limits

GRANT DELETE ON calls, stale_arousal TO {supervisor}, {server};
GRANT SELECT, INSERT, UPDATE, DELETE ON originals, tombstones, pending_imports, pending_paths TO {supervisor}, {server};
GRANT UPDATE (removals) ON library TO {supervisor}, {server};
GRANT UPDATE (retention) ON library TO {supervisor};
CREATE POLICY every_desk ON desk_users TO {supervisor}, {server} USING (true);
CREATE POLICY every_desk ON calls TO {supervisor}, {server} USING (true);
CREATE POLICY every_desk ON records TO {supervisor}, {server} USING (true);
CREATE POLICY every_desk ON catalogue TO {supervisor}, {server} USING (true);
CREATE POLICY every_desk ON descriptions TO {supervisor}, {server} USING (true);
CREATE POLICY every_desk ON timelines TO {supervisor}, {server} USING (true);
CREATE POLICY every_desk ON audio TO {supervisor}, {server} USING (true);
CREATE POLICY every_desk ON transcripts TO {supervisor}, {server} USING (true);
CREATE POLICY every_desk ON stale_arousal TO {supervisor}, {server} USING (true);
CREATE POLICY every_desk ON running_calls TO {supervisor}, {server} USING (true);
CREATE POLICY every_desk ON running_timelines TO {supervisor}, {server} USING (true);
CREATE POLICY every_desk ON running_audio TO {supervisor}, {server} USING (true);
CREATE POLICY every_desk ON originals TO {supervisor}, {server} USING (true);
CREATE POLICY every_desk ON pending_imports TO {supervisor}, {server} USING (true);
CREATE POLICY every_desk ON pending_paths TO {supervisor}, {server} USING (true);

-- The trail only grows, but for the details of a deleted call, which go with it.
GRANT UPDATE (detail) ON audit_trail TO {supervisor}, {server};
CREATE POLICY read_all ON audit_trail FOR SELECT TO {supervisor}, {server} USING (true);
CREATE POLICY add_any ON audit_trail FOR INSERT TO {supervisor}, {server} WITH CHECK (true);
CREATE POLICY blank_deleted ON audit_trail FOR UPDATE TO {supervisor}, {server}
    USING (call IS NOT NULL AND NOT EXISTS (SELECT FROM calls WHERE id = call)) WITH CHECK (detail = '');

-- Operators. Each policy sees other tables as the operator does, so "a call that exists" is one of their desks'.

CREATE POLICY own ON desk_users TO {operator} USING (login = session_user);
CREATE POLICY own ON calls FOR SELECT TO {operator} USING (desk = ANY (ARRAY(SELECT desk FROM desk_users)));
CREATE POLICY correct ON calls FOR UPDATE TO {operator} USING (desk = ANY (ARRAY(SELECT desk FROM desk_users)));
CREATE POLICY own ON records TO {operator} USING (EXISTS (SELECT FROM calls WHERE id = call));
CREATE POLICY own ON catalogue TO {operator} USING (EXISTS (SELECT FROM calls WHERE id = call));
CREATE POLICY own ON descriptions TO {operator} USING (EXISTS (SELECT FROM calls WHERE id = call));
CREATE POLICY own ON originals TO {operator} USING (EXISTS (SELECT FROM calls WHERE id = call));
CREATE POLICY own ON stale_arousal TO {operator} USING (EXISTS (SELECT FROM calls WHERE id = call));
CREATE POLICY own ON timelines FOR SELECT TO {operator} USING (EXISTS (SELECT FROM calls WHERE id = call));
CREATE POLICY own ON audio FOR SELECT TO {operator} USING (EXISTS (SELECT FROM calls WHERE id = call));
CREATE POLICY own ON transcripts FOR SELECT TO {operator} USING (EXISTS (SELECT FROM calls WHERE id = call));
CREATE POLICY own ON audit_trail TO {operator}
    USING (EXISTS (SELECT FROM calls WHERE calls.id = call) OR call IS NULL AND login = session_user);

-- Operators whose own window takes the desk's calls from a sound card

CREATE POLICY sound_card ON calls FOR INSERT TO {operator}
    WITH CHECK (desk IN (SELECT desk FROM desk_users WHERE sound_card));
CREATE POLICY sound_card ON timelines FOR INSERT TO {operator} WITH CHECK (EXISTS (
    SELECT FROM calls JOIN desk_users USING (desk) WHERE id = call AND sound_card
));
CREATE POLICY sound_card ON audio FOR INSERT TO {operator} WITH CHECK (EXISTS (
    SELECT FROM calls JOIN desk_users USING (desk) WHERE id = call AND sound_card
));
CREATE POLICY sound_card ON transcripts FOR INSERT TO {operator} WITH CHECK (EXISTS (
    SELECT FROM calls JOIN desk_users USING (desk) WHERE id = call AND sound_card
));
CREATE POLICY again ON timelines FOR UPDATE TO {operator} USING (may_save_again(call));
CREATE POLICY again ON audio FOR UPDATE TO {operator} USING (may_save_again(call));
CREATE POLICY again ON transcripts FOR UPDATE TO {operator} USING (may_save_again(call));
CREATE POLICY not_kept ON audio FOR DELETE TO {operator} USING (may_save_again(call));
CREATE POLICY not_kept ON transcripts FOR DELETE TO {operator} USING (may_save_again(call));
CREATE POLICY sound_card ON running_calls TO {operator} USING (desk IN (SELECT desk FROM desk_users WHERE sound_card));
CREATE POLICY sound_card ON running_timelines TO {operator} USING (uid IN (SELECT uid FROM running_calls));
CREATE POLICY sound_card ON running_audio TO {operator} USING (uid IN (SELECT uid FROM running_calls));
