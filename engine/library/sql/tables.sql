-- What a shared library has besides the tables in migrations.py.

CREATE TABLE schema_version (version INTEGER NOT NULL);
INSERT INTO schema_version VALUES (0);

-- An operator's desks. With sound_card, the operator's own window saves that desk's calls.
CREATE TABLE desk_users (
    login TEXT NOT NULL, desk TEXT NOT NULL, sound_card BOOLEAN NOT NULL, PRIMARY KEY (login, desk)
);

-- The first lets a list be sorted by name from the index alone. A B-tree cannot hold a very long path.
DROP INDEX calls_by_name, originals_by_path, pending_paths_by_path;
CREATE INDEX calls_by_name ON calls (lower(name) COLLATE "C", id) INCLUDE (name);
CREATE INDEX originals_by_path ON originals USING hash (path);
CREATE INDEX pending_paths_by_path ON pending_paths USING hash (path);

-- FLAC and timelines are compressed already.
ALTER TABLE audio ALTER flac SET STORAGE EXTERNAL;
ALTER TABLE timelines ALTER packed SET STORAGE EXTERNAL;
ALTER TABLE running_audio ALTER pcm SET STORAGE EXTERNAL;

-- An entry made during a call names it by its uid, and gets its number when it is listed.
ALTER TABLE audit_trail ADD COLUMN uid TEXT;
CREATE INDEX audit_trail_unnumbered ON audit_trail (uid) WHERE call IS NULL AND uid IS NOT NULL;
CREATE FUNCTION number_audit_entries() RETURNS trigger LANGUAGE plpgsql SECURITY DEFINER
SET search_path = callerscope, pg_temp AS $$
BEGIN
    UPDATE audit_trail SET call = (SELECT call FROM records WHERE uid = audit_trail.uid)
    WHERE call IS NULL AND uid IS NOT NULL AND (SELECT true FROM records WHERE uid = audit_trail.uid);
    RETURN NULL;
END $$;
REVOKE ALL ON FUNCTION number_audit_entries FROM PUBLIC;
CREATE TRIGGER number AFTER INSERT ON records EXECUTE FUNCTION number_audit_entries();

-- Whatever a client sends, the trail has the user who signed in and the server's time.
CREATE FUNCTION sign_audit_entry() RETURNS trigger LANGUAGE plpgsql SET search_path = callerscope, pg_temp AS $$
BEGIN
    NEW.login := session_user;
    NEW.at := extract(epoch FROM now());
    NEW.call := coalesce(NEW.call, (SELECT call FROM records WHERE uid = NEW.uid));
    RETURN NEW;
END $$;
CREATE TRIGGER sign BEFORE INSERT ON audit_trail FOR EACH ROW EXECUTE FUNCTION sign_audit_entry();

CREATE FUNCTION count_revision() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    NEW.revision := OLD.revision + 1;
    RETURN NEW;
END $$;
CREATE TRIGGER count BEFORE UPDATE ON library FOR EACH ROW EXECUTE FUNCTION count_revision();

-- A sound-card desk may save a call again for a day: it can be rejoined, or its audio no longer kept.
CREATE FUNCTION may_save_again(call_id INTEGER) RETURNS BOOLEAN LANGUAGE sql STABLE
SET search_path = callerscope, pg_temp AS $$
    SELECT EXISTS (
        SELECT FROM calls JOIN desk_users USING (desk)
        WHERE id = call_id AND sound_card AND recorded_at + seconds > extract(epoch FROM now() - INTERVAL '1 day')
    )
$$;

-- Row security says which calls an operator may correct. These triggers say what a correction may change.
CREATE FUNCTION is_operator() RETURNS BOOLEAN LANGUAGE sql STABLE AS $$
    SELECT NOT pg_catalog.has_table_privilege('callerscope.calls', 'DELETE')
$$;
CREATE FUNCTION refuse_change() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    RAISE insufficient_privilege USING MESSAGE = 'an operator may change only their own answers';
END $$;
CREATE TRIGGER limit_change BEFORE UPDATE ON calls FOR EACH ROW WHEN (
    (NEW.recorded_at, NEW.seconds, NEW.name, NEW.desk) <> (OLD.recorded_at, OLD.seconds, OLD.name, OLD.desk)
    AND is_operator() AND NOT may_save_again(OLD.id)
) EXECUTE FUNCTION refuse_change();
CREATE TRIGGER limit_change BEFORE UPDATE ON descriptions FOR EACH ROW
WHEN (NEW <> OLD AND is_operator() AND NOT may_save_again(OLD.call)) EXECUTE FUNCTION refuse_change();
CREATE TRIGGER limit_change BEFORE UPDATE ON catalogue FOR EACH ROW WHEN (  -- its time, desk and length
    substr(NEW.facts, 1, 20) <> substr(OLD.facts, 1, 20) AND is_operator() AND NOT may_save_again(OLD.call)
) EXECUTE FUNCTION refuse_change();

CREATE FUNCTION limit_record_change() RETURNS trigger LANGUAGE plpgsql SET search_path = callerscope, pg_temp AS $$
DECLARE
    was jsonb := OLD.record;
    sent jsonb := NEW.record;
    answers TEXT[] := ARRAY['review', 'operator'];
    whole BOOLEAN := may_save_again(OLD.call);
BEGIN
    -- A later version sends fields that the stored record lacks, so it must contain the stored one, not equal it.
    IF (NEW.call, NEW.uid, NEW.first_stored_at) <> (OLD.call, OLD.uid, OLD.first_stored_at)
        OR NEW.content IS DISTINCT FROM OLD.content
        OR (sent -> 'review' @> (was #- answers -> 'review') AND (whole OR sent @> (was - 'review'))) IS NOT TRUE
        OR jsonb_typeof(sent #> answers) IS DISTINCT FROM 'object'
    THEN
        RAISE insufficient_privilege USING MESSAGE = 'an operator may change only their own answers';
    END IF;
    NEW.record := jsonb_set(
        CASE WHEN whole THEN jsonb_set(sent, ARRAY['review'], was -> 'review') ELSE was END, answers, sent #> answers
    );
    RETURN NEW;
END $$;
CREATE TRIGGER limit_change BEFORE UPDATE ON records FOR EACH ROW
WHEN (is_operator()) EXECUTE FUNCTION limit_record_change();

-- Callerscope enters each correction in the trail. One that an operator makes with another program is entered here.
CREATE FUNCTION audit_silent_change() RETURNS trigger LANGUAGE plpgsql SET search_path = callerscope, pg_temp AS $$
DECLARE
    call_id INTEGER := to_jsonb(NEW) ->> TG_ARGV[0];
BEGIN
    IF NOT may_save_again(call_id) AND NOT EXISTS (
        SELECT FROM audit_trail WHERE call = call_id AND login = session_user AND at = extract(epoch FROM now())
    ) THEN
        INSERT INTO audit_trail (at, login, action, call, detail)
        VALUES (0, '', 'changed with another program', call_id, '');
    END IF;
    RETURN NULL;
END $$;
CREATE CONSTRAINT TRIGGER audit AFTER UPDATE ON calls INITIALLY DEFERRED FOR EACH ROW
WHEN (is_operator()) EXECUTE FUNCTION audit_silent_change('id');
CREATE CONSTRAINT TRIGGER audit AFTER UPDATE ON records INITIALLY DEFERRED FOR EACH ROW
WHEN (is_operator()) EXECUTE FUNCTION audit_silent_change('call');
CREATE CONSTRAINT TRIGGER audit AFTER UPDATE ON catalogue INITIALLY DEFERRED FOR EACH ROW
WHEN (is_operator()) EXECUTE FUNCTION audit_silent_change('call');
