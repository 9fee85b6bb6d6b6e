-- Written by cachegen -sql postgres. It can be run again, and it replaces an earlier version.
DO $cachegen$
DECLARE
  outbox text := format('%I.%I', current_schema(), 'cachegen_outbox');
  watched regclass;
  counter text;
  part record;
  old record;
BEGIN
  CREATE TABLE IF NOT EXISTS "cachegen_outbox" (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY, tbl text NOT NULL, col text, val text);
  CREATE TABLE IF NOT EXISTS "cachegen_reads" (
    tbl text, col text, schema_name text NOT NULL, table_name text NOT NULL, trigger_name text NOT NULL,
    exact integer, cascades text, PRIMARY KEY (tbl, col));
  CREATE TABLE IF NOT EXISTS "cachegen_feed" (
    id integer PRIMARY KEY, version integer NOT NULL, owner text, holder text, expires bigint NOT NULL DEFAULT 0, seen text);
  INSERT INTO "cachegen_feed" (id, version) VALUES (1, 1) ON CONFLICT DO NOTHING;
  DELETE FROM "cachegen_reads";

  watched := '"orgs"'::regclass;
  counter := 'cachegen.rows_' || left(encode(sha256(convert_to(outbox || 'cachegen__orgs_566bf5c5', 'UTF8')), 'hex'), 16);
  PERFORM t."id", 1 FROM "orgs" AS t LIMIT 0;
  IF (SELECT relkind NOT IN ('r', 'p') FROM pg_class WHERE oid = watched) THEN
    RAISE '% is not a table; let reads name the tables that it is made from', watched;
  END IF;
  EXECUTE format($sql$CREATE OR REPLACE FUNCTION "cachegen__orgs_566bf5c5"() RETURNS trigger
    LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $body$
    BEGIN
      IF TG_OP = 'TRUNCATE' OR current_setting(%2$L, true) = '1001' THEN
        INSERT INTO %1$s (tbl) VALUES ('orgs');
      ELSE
        INSERT INTO %1$s (tbl, col, val)
        SELECT 'orgs', 'id', left(OLD."id"::text COLLATE "C", 2049) WHERE TG_OP <> 'INSERT'
        UNION ALL SELECT 'orgs', 'id', left(NEW."id"::text COLLATE "C", 2049) WHERE TG_OP = 'INSERT'
          OR TG_OP = 'UPDATE' AND left(NEW."id"::text COLLATE "C", 2049) IS DISTINCT FROM left(OLD."id"::text COLLATE "C", 2049);
      END IF;
      RETURN NULL;
    END $body$$sql$, outbox, counter);
  REVOKE ALL ON FUNCTION "cachegen__orgs_566bf5c5"() FROM PUBLIC;
  FOR part IN
    WITH RECURSIVE tree (oid) AS (SELECT watched::oid UNION SELECT inhrelid FROM pg_inherits JOIN tree ON inhparent = tree.oid)
    SELECT oid::regclass AS name, relowner::regrole AS owner, relkind, relispartition AND oid <> watched AS inherits
    FROM pg_class JOIN tree USING (oid)
  LOOP
    EXECUTE format('GRANT EXECUTE ON FUNCTION "cachegen__orgs_566bf5c5"() TO %s', part.owner);
    IF NOT part.inherits THEN
      EXECUTE format($sql$CREATE OR REPLACE TRIGGER "cachegen__orgs_566bf5c5_row" AFTER INSERT OR UPDATE OR DELETE ON %s FOR EACH ROW
        WHEN (CASE current_setting(%2$L, true) WHEN '1001' THEN false
          ELSE set_config(%2$L, (concat('0', current_setting(%2$L, true))::integer + 1)::text, true) <> '' END)
        EXECUTE FUNCTION "cachegen__orgs_566bf5c5"()$sql$, part.name, counter);
      EXECUTE format('ALTER TABLE %s ENABLE ALWAYS TRIGGER "cachegen__orgs_566bf5c5_row"', part.name);
    END IF;
    IF part.relkind <> 'f' THEN
      EXECUTE format('CREATE OR REPLACE TRIGGER "cachegen__orgs_566bf5c5_truncate" AFTER TRUNCATE ON %s EXECUTE FUNCTION "cachegen__orgs_566bf5c5"()', part.name);
      EXECUTE format('ALTER TABLE %s ENABLE ALWAYS TRIGGER "cachegen__orgs_566bf5c5_truncate"', part.name);
    END IF;
  END LOOP;
  INSERT INTO "cachegen_reads" (tbl, col, schema_name, table_name, trigger_name)
    SELECT 'orgs', unnest(ARRAY['', 'id']), nspname, relname, 'cachegen__orgs_566bf5c5'
    FROM pg_class JOIN pg_namespace ON pg_namespace.oid = relnamespace WHERE pg_class.oid = watched;

  watched := '"users"'::regclass;
  counter := 'cachegen.rows_' || left(encode(sha256(convert_to(outbox || 'cachegen__users_7dfb4cf6', 'UTF8')), 'hex'), 16);
  PERFORM t."id", t."org_id", 1 FROM "users" AS t LIMIT 0;
  IF (SELECT relkind NOT IN ('r', 'p') FROM pg_class WHERE oid = watched) THEN
    RAISE '% is not a table; let reads name the tables that it is made from', watched;
  END IF;
  EXECUTE format($sql$CREATE OR REPLACE FUNCTION "cachegen__users_7dfb4cf6"() RETURNS trigger
    LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $body$
    BEGIN
      IF TG_OP = 'TRUNCATE' OR current_setting(%2$L, true) = '1001' THEN
        INSERT INTO %1$s (tbl) VALUES ('users');
      ELSE
        INSERT INTO %1$s (tbl, col, val)
        SELECT 'users', 'id', left(OLD."id"::text COLLATE "C", 2049) WHERE TG_OP <> 'INSERT'
        UNION ALL SELECT 'users', 'id', left(NEW."id"::text COLLATE "C", 2049) WHERE TG_OP = 'INSERT'
          OR TG_OP = 'UPDATE' AND left(NEW."id"::text COLLATE "C", 2049) IS DISTINCT FROM left(OLD."id"::text COLLATE "C", 2049)
        UNION ALL SELECT 'users', 'org_id', left(OLD."org_id"::text COLLATE "C", 2049) WHERE TG_OP <> 'INSERT'
        UNION ALL SELECT 'users', 'org_id', left(NEW."org_id"::text COLLATE "C", 2049) WHERE TG_OP = 'INSERT'
          OR TG_OP = 'UPDATE' AND left(NEW."org_id"::text COLLATE "C", 2049) IS DISTINCT FROM left(OLD."org_id"::text COLLATE "C", 2049);
      END IF;
      RETURN NULL;
    END $body$$sql$, outbox, counter);
  REVOKE ALL ON FUNCTION "cachegen__users_7dfb4cf6"() FROM PUBLIC;
  FOR part IN
    WITH RECURSIVE tree (oid) AS (SELECT watched::oid UNION SELECT inhrelid FROM pg_inherits JOIN tree ON inhparent = tree.oid)
    SELECT oid::regclass AS name, relowner::regrole AS owner, relkind, relispartition AND oid <> watched AS inherits
    FROM pg_class JOIN tree USING (oid)
  LOOP
    EXECUTE format('GRANT EXECUTE ON FUNCTION "cachegen__users_7dfb4cf6"() TO %s', part.owner);
    IF NOT part.inherits THEN
      EXECUTE format($sql$CREATE OR REPLACE TRIGGER "cachegen__users_7dfb4cf6_row" AFTER INSERT OR UPDATE OR DELETE ON %s FOR EACH ROW
        WHEN (CASE current_setting(%2$L, true) WHEN '1001' THEN false
          ELSE set_config(%2$L, (concat('0', current_setting(%2$L, true))::integer + 1)::text, true) <> '' END)
        EXECUTE FUNCTION "cachegen__users_7dfb4cf6"()$sql$, part.name, counter);
      EXECUTE format('ALTER TABLE %s ENABLE ALWAYS TRIGGER "cachegen__users_7dfb4cf6_row"', part.name);
    END IF;
    IF part.relkind <> 'f' THEN
      EXECUTE format('CREATE OR REPLACE TRIGGER "cachegen__users_7dfb4cf6_truncate" AFTER TRUNCATE ON %s EXECUTE FUNCTION "cachegen__users_7dfb4cf6"()', part.name);
      EXECUTE format('ALTER TABLE %s ENABLE ALWAYS TRIGGER "cachegen__users_7dfb4cf6_truncate"', part.name);
    END IF;
  END LOOP;
  INSERT INTO "cachegen_reads" (tbl, col, schema_name, table_name, trigger_name)
    SELECT 'users', unnest(ARRAY['', 'id', 'org_id']), nspname, relname, 'cachegen__users_7dfb4cf6'
    FROM pg_class JOIN pg_namespace ON pg_namespace.oid = relnamespace WHERE pg_class.oid = watched;

  -- Tables that are no longer read lose their triggers.
  FOR old IN
    SELECT pg_proc.oid::regprocedure AS name FROM pg_proc JOIN pg_namespace ON pg_namespace.oid = pronamespace
    WHERE nspname = current_schema() AND starts_with(proname, 'cachegen__')
      AND proname NOT IN (SELECT trigger_name FROM "cachegen_reads")
  LOOP
    EXECUTE format('DROP FUNCTION %s CASCADE', old.name);
  END LOOP;

  -- Rows may have changed while no trigger watched.
  INSERT INTO "cachegen_outbox" (tbl) SELECT DISTINCT tbl FROM "cachegen_reads";
END
$cachegen$;

-- Written by cachegen -sql-drop postgres. It can be run again.
DO $cachegen$
DECLARE
  old record;
BEGIN
  FOR old IN
    SELECT pg_proc.oid::regprocedure AS name FROM pg_proc JOIN pg_namespace ON pg_namespace.oid = pronamespace
    WHERE nspname = current_schema() AND starts_with(proname, 'cachegen__')
  LOOP
    EXECUTE format('DROP FUNCTION %s CASCADE', old.name);
  END LOOP;
  DROP TABLE IF EXISTS "cachegen_outbox", "cachegen_reads", "cachegen_feed";
END
$cachegen$;
