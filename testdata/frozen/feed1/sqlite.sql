-- Written by cachegen -sql sqlite. It can be run again, and it replaces an earlier version.

-- A misspelt name fails here, before anything has changed.
SELECT count(*), count(t."id") FROM "orgs" AS t WHERE 1 = 0;
SELECT count(*), count(t."id"), count(t."org_id") FROM "users" AS t WHERE 1 = 0;

CREATE TABLE IF NOT EXISTS "cachegen_outbox" (
  id INTEGER PRIMARY KEY AUTOINCREMENT, tbl TEXT NOT NULL, col TEXT, val TEXT);
CREATE TABLE IF NOT EXISTS "cachegen_reads" (
  tbl TEXT, col TEXT, schema_name TEXT NOT NULL, table_name TEXT NOT NULL, trigger_name TEXT NOT NULL,
  exact INTEGER, cascades TEXT, PRIMARY KEY (tbl, col));
CREATE TABLE IF NOT EXISTS "cachegen_feed" (
  id INTEGER PRIMARY KEY, version INTEGER NOT NULL, owner TEXT, holder TEXT, expires INTEGER NOT NULL DEFAULT 0, seen TEXT);
INSERT OR IGNORE INTO "cachegen_feed" (id, version) VALUES (1, 1);
DELETE FROM "cachegen_reads" WHERE NOT (1 = 0
  OR tbl = 'orgs' AND col IN ('', 'id')
  OR tbl = 'users' AND col IN ('', 'id', 'org_id'));

DROP TRIGGER IF EXISTS "cachegen__orgs_566bf5c5_insert_0";
CREATE TRIGGER "cachegen__orgs_566bf5c5_insert_0" AFTER INSERT ON "orgs" FOR EACH ROW
  BEGIN INSERT INTO "cachegen_outbox" (tbl) VALUES ('orgs'); END;
DROP TRIGGER IF EXISTS "cachegen__orgs_566bf5c5_insert";
CREATE TRIGGER "cachegen__orgs_566bf5c5_insert" AFTER INSERT ON "orgs" FOR EACH ROW
  BEGIN INSERT INTO "cachegen_outbox" (tbl, col, val) SELECT 'orgs', CASE WHEN fits THEN col END, CASE WHEN fits THEN val END FROM (
    SELECT col, val, val IS NULL OR typeof(val) IN ('integer', 'text') AND length(CAST(val AS BLOB)) <= 2048 AS fits FROM (
      SELECT 'id' AS col, +NEW."id" AS val)); END;
DROP TRIGGER IF EXISTS "cachegen__orgs_566bf5c5_insert_0";

DROP TRIGGER IF EXISTS "cachegen__orgs_566bf5c5_update_0";
CREATE TRIGGER "cachegen__orgs_566bf5c5_update_0" AFTER UPDATE ON "orgs" FOR EACH ROW
  BEGIN INSERT INTO "cachegen_outbox" (tbl) VALUES ('orgs'); END;
DROP TRIGGER IF EXISTS "cachegen__orgs_566bf5c5_update";
CREATE TRIGGER "cachegen__orgs_566bf5c5_update" AFTER UPDATE ON "orgs" FOR EACH ROW
  BEGIN INSERT INTO "cachegen_outbox" (tbl, col, val) SELECT 'orgs', CASE WHEN fits THEN col END, CASE WHEN fits THEN val END FROM (
    SELECT col, val, val IS NULL OR typeof(val) IN ('integer', 'text') AND length(CAST(val AS BLOB)) <= 2048 AS fits FROM (
      SELECT 'id' AS col, +OLD."id" AS val
      UNION ALL SELECT 'id' AS col, +NEW."id" AS val WHERE NEW."id" IS NOT OLD."id" COLLATE BINARY)); END;
DROP TRIGGER IF EXISTS "cachegen__orgs_566bf5c5_update_0";

DROP TRIGGER IF EXISTS "cachegen__orgs_566bf5c5_delete_0";
CREATE TRIGGER "cachegen__orgs_566bf5c5_delete_0" AFTER DELETE ON "orgs" FOR EACH ROW
  BEGIN INSERT INTO "cachegen_outbox" (tbl) VALUES ('orgs'); END;
DROP TRIGGER IF EXISTS "cachegen__orgs_566bf5c5_delete";
CREATE TRIGGER "cachegen__orgs_566bf5c5_delete" AFTER DELETE ON "orgs" FOR EACH ROW
  BEGIN INSERT INTO "cachegen_outbox" (tbl, col, val) SELECT 'orgs', CASE WHEN fits THEN col END, CASE WHEN fits THEN val END FROM (
    SELECT col, val, val IS NULL OR typeof(val) IN ('integer', 'text') AND length(CAST(val AS BLOB)) <= 2048 AS fits FROM (
      SELECT 'id' AS col, +OLD."id" AS val)); END;
DROP TRIGGER IF EXISTS "cachegen__orgs_566bf5c5_delete_0";

INSERT OR IGNORE INTO "cachegen_reads" (tbl, col, schema_name, table_name, trigger_name) VALUES
  ('orgs', '', '', 'orgs', 'cachegen__orgs_566bf5c5'),
  ('orgs', 'id', '', 'orgs', 'cachegen__orgs_566bf5c5');

DROP TRIGGER IF EXISTS "cachegen__users_7dfb4cf6_insert_0";
CREATE TRIGGER "cachegen__users_7dfb4cf6_insert_0" AFTER INSERT ON "users" FOR EACH ROW
  BEGIN INSERT INTO "cachegen_outbox" (tbl) VALUES ('users'); END;
DROP TRIGGER IF EXISTS "cachegen__users_7dfb4cf6_insert";
CREATE TRIGGER "cachegen__users_7dfb4cf6_insert" AFTER INSERT ON "users" FOR EACH ROW
  BEGIN INSERT INTO "cachegen_outbox" (tbl, col, val) SELECT 'users', CASE WHEN fits THEN col END, CASE WHEN fits THEN val END FROM (
    SELECT col, val, val IS NULL OR typeof(val) IN ('integer', 'text') AND length(CAST(val AS BLOB)) <= 2048 AS fits FROM (
      SELECT 'id' AS col, +NEW."id" AS val
      UNION ALL SELECT 'org_id' AS col, +NEW."org_id" AS val)); END;
DROP TRIGGER IF EXISTS "cachegen__users_7dfb4cf6_insert_0";

DROP TRIGGER IF EXISTS "cachegen__users_7dfb4cf6_update_0";
CREATE TRIGGER "cachegen__users_7dfb4cf6_update_0" AFTER UPDATE ON "users" FOR EACH ROW
  BEGIN INSERT INTO "cachegen_outbox" (tbl) VALUES ('users'); END;
DROP TRIGGER IF EXISTS "cachegen__users_7dfb4cf6_update";
CREATE TRIGGER "cachegen__users_7dfb4cf6_update" AFTER UPDATE ON "users" FOR EACH ROW
  BEGIN INSERT INTO "cachegen_outbox" (tbl, col, val) SELECT 'users', CASE WHEN fits THEN col END, CASE WHEN fits THEN val END FROM (
    SELECT col, val, val IS NULL OR typeof(val) IN ('integer', 'text') AND length(CAST(val AS BLOB)) <= 2048 AS fits FROM (
      SELECT 'id' AS col, +OLD."id" AS val
      UNION ALL SELECT 'id' AS col, +NEW."id" AS val WHERE NEW."id" IS NOT OLD."id" COLLATE BINARY
      UNION ALL SELECT 'org_id' AS col, +OLD."org_id" AS val
      UNION ALL SELECT 'org_id' AS col, +NEW."org_id" AS val WHERE NEW."org_id" IS NOT OLD."org_id" COLLATE BINARY)); END;
DROP TRIGGER IF EXISTS "cachegen__users_7dfb4cf6_update_0";

DROP TRIGGER IF EXISTS "cachegen__users_7dfb4cf6_delete_0";
CREATE TRIGGER "cachegen__users_7dfb4cf6_delete_0" AFTER DELETE ON "users" FOR EACH ROW
  BEGIN INSERT INTO "cachegen_outbox" (tbl) VALUES ('users'); END;
DROP TRIGGER IF EXISTS "cachegen__users_7dfb4cf6_delete";
CREATE TRIGGER "cachegen__users_7dfb4cf6_delete" AFTER DELETE ON "users" FOR EACH ROW
  BEGIN INSERT INTO "cachegen_outbox" (tbl, col, val) SELECT 'users', CASE WHEN fits THEN col END, CASE WHEN fits THEN val END FROM (
    SELECT col, val, val IS NULL OR typeof(val) IN ('integer', 'text') AND length(CAST(val AS BLOB)) <= 2048 AS fits FROM (
      SELECT 'id' AS col, +OLD."id" AS val
      UNION ALL SELECT 'org_id' AS col, +OLD."org_id" AS val)); END;
DROP TRIGGER IF EXISTS "cachegen__users_7dfb4cf6_delete_0";

INSERT OR IGNORE INTO "cachegen_reads" (tbl, col, schema_name, table_name, trigger_name) VALUES
  ('users', '', '', 'users', 'cachegen__users_7dfb4cf6'),
  ('users', 'id', '', 'users', 'cachegen__users_7dfb4cf6'),
  ('users', 'org_id', '', 'users', 'cachegen__users_7dfb4cf6');

-- Rows may have changed while no trigger watched.
INSERT INTO "cachegen_outbox" (tbl) SELECT DISTINCT tbl FROM "cachegen_reads";
