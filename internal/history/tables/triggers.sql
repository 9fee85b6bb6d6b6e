-- Written by cachegen -sql sqlite. It can be run again, and it replaces an earlier version.

-- A misspelt name fails here, before anything has changed.
SELECT count(*), count(t."id"), count(t."owner"), count(t."shelf") FROM "fed" AS t WHERE 1 = 0;
SELECT count(*), count(t."id"), count(t."owner"), count(t."shelf") FROM "fedDirect" AS t WHERE 1 = 0;
SELECT count(*), count(t."id") FROM "found" AS t WHERE 1 = 0;

CREATE TABLE IF NOT EXISTS "cachegen_outbox" (
  id INTEGER PRIMARY KEY AUTOINCREMENT, tbl TEXT NOT NULL, col TEXT, val TEXT);
CREATE TABLE IF NOT EXISTS "cachegen_reads" (
  tbl TEXT, col TEXT, schema_name TEXT NOT NULL, table_name TEXT NOT NULL, trigger_name TEXT NOT NULL,
  exact INTEGER, cascades TEXT, PRIMARY KEY (tbl, col));
CREATE TABLE IF NOT EXISTS "cachegen_feed" (
  id INTEGER PRIMARY KEY, version INTEGER NOT NULL, owner TEXT, holder TEXT, expires INTEGER NOT NULL DEFAULT 0, seen TEXT);
INSERT OR IGNORE INTO "cachegen_feed" (id, version) VALUES (1, 1);
DELETE FROM "cachegen_reads" WHERE NOT (1 = 0
  OR tbl = 'fed' AND col IN ('', 'id', 'owner', 'shelf')
  OR tbl = 'fedDirect' AND col IN ('', 'id', 'owner', 'shelf')
  OR tbl = 'found' AND col IN ('', 'id'));

DROP TRIGGER IF EXISTS "cachegen__fed_20e796c1_insert_0";
CREATE TRIGGER "cachegen__fed_20e796c1_insert_0" AFTER INSERT ON "fed" FOR EACH ROW
  BEGIN INSERT INTO "cachegen_outbox" (tbl) VALUES ('fed'); END;
DROP TRIGGER IF EXISTS "cachegen__fed_20e796c1_insert";
CREATE TRIGGER "cachegen__fed_20e796c1_insert" AFTER INSERT ON "fed" FOR EACH ROW
  BEGIN INSERT INTO "cachegen_outbox" (tbl, col, val) SELECT 'fed', CASE WHEN fits THEN col END, CASE WHEN fits THEN val END FROM (
    SELECT col, val, val IS NULL OR typeof(val) IN ('integer', 'text') AND length(CAST(val AS BLOB)) <= 2048 AS fits FROM (
      SELECT 'id' AS col, +NEW."id" AS val
      UNION ALL SELECT 'owner' AS col, +NEW."owner" AS val
      UNION ALL SELECT 'shelf' AS col, +NEW."shelf" AS val)); END;
DROP TRIGGER IF EXISTS "cachegen__fed_20e796c1_insert_0";

DROP TRIGGER IF EXISTS "cachegen__fed_20e796c1_update_0";
CREATE TRIGGER "cachegen__fed_20e796c1_update_0" AFTER UPDATE ON "fed" FOR EACH ROW
  BEGIN INSERT INTO "cachegen_outbox" (tbl) VALUES ('fed'); END;
DROP TRIGGER IF EXISTS "cachegen__fed_20e796c1_update";
CREATE TRIGGER "cachegen__fed_20e796c1_update" AFTER UPDATE ON "fed" FOR EACH ROW
  BEGIN INSERT INTO "cachegen_outbox" (tbl, col, val) SELECT 'fed', CASE WHEN fits THEN col END, CASE WHEN fits THEN val END FROM (
    SELECT col, val, val IS NULL OR typeof(val) IN ('integer', 'text') AND length(CAST(val AS BLOB)) <= 2048 AS fits FROM (
      SELECT 'id' AS col, +OLD."id" AS val
      UNION ALL SELECT 'id' AS col, +NEW."id" AS val WHERE NEW."id" IS NOT OLD."id" COLLATE BINARY
      UNION ALL SELECT 'owner' AS col, +OLD."owner" AS val
      UNION ALL SELECT 'owner' AS col, +NEW."owner" AS val WHERE NEW."owner" IS NOT OLD."owner" COLLATE BINARY
      UNION ALL SELECT 'shelf' AS col, +OLD."shelf" AS val
      UNION ALL SELECT 'shelf' AS col, +NEW."shelf" AS val WHERE NEW."shelf" IS NOT OLD."shelf" COLLATE BINARY)); END;
DROP TRIGGER IF EXISTS "cachegen__fed_20e796c1_update_0";

DROP TRIGGER IF EXISTS "cachegen__fed_20e796c1_delete_0";
CREATE TRIGGER "cachegen__fed_20e796c1_delete_0" AFTER DELETE ON "fed" FOR EACH ROW
  BEGIN INSERT INTO "cachegen_outbox" (tbl) VALUES ('fed'); END;
DROP TRIGGER IF EXISTS "cachegen__fed_20e796c1_delete";
CREATE TRIGGER "cachegen__fed_20e796c1_delete" AFTER DELETE ON "fed" FOR EACH ROW
  BEGIN INSERT INTO "cachegen_outbox" (tbl, col, val) SELECT 'fed', CASE WHEN fits THEN col END, CASE WHEN fits THEN val END FROM (
    SELECT col, val, val IS NULL OR typeof(val) IN ('integer', 'text') AND length(CAST(val AS BLOB)) <= 2048 AS fits FROM (
      SELECT 'id' AS col, +OLD."id" AS val
      UNION ALL SELECT 'owner' AS col, +OLD."owner" AS val
      UNION ALL SELECT 'shelf' AS col, +OLD."shelf" AS val)); END;
DROP TRIGGER IF EXISTS "cachegen__fed_20e796c1_delete_0";

INSERT OR IGNORE INTO "cachegen_reads" (tbl, col, schema_name, table_name, trigger_name) VALUES
  ('fed', '', '', 'fed', 'cachegen__fed_20e796c1'),
  ('fed', 'id', '', 'fed', 'cachegen__fed_20e796c1'),
  ('fed', 'owner', '', 'fed', 'cachegen__fed_20e796c1'),
  ('fed', 'shelf', '', 'fed', 'cachegen__fed_20e796c1');

DROP TRIGGER IF EXISTS "cachegen__feddirect_4dc3d8b5_insert_0";
CREATE TRIGGER "cachegen__feddirect_4dc3d8b5_insert_0" AFTER INSERT ON "fedDirect" FOR EACH ROW
  BEGIN INSERT INTO "cachegen_outbox" (tbl) VALUES ('fedDirect'); END;
DROP TRIGGER IF EXISTS "cachegen__feddirect_4dc3d8b5_insert";
CREATE TRIGGER "cachegen__feddirect_4dc3d8b5_insert" AFTER INSERT ON "fedDirect" FOR EACH ROW
  BEGIN INSERT INTO "cachegen_outbox" (tbl, col, val) SELECT 'fedDirect', CASE WHEN fits THEN col END, CASE WHEN fits THEN val END FROM (
    SELECT col, val, val IS NULL OR typeof(val) IN ('integer', 'text') AND length(CAST(val AS BLOB)) <= 2048 AS fits FROM (
      SELECT 'id' AS col, +NEW."id" AS val
      UNION ALL SELECT 'owner' AS col, +NEW."owner" AS val
      UNION ALL SELECT 'shelf' AS col, +NEW."shelf" AS val)); END;
DROP TRIGGER IF EXISTS "cachegen__feddirect_4dc3d8b5_insert_0";

DROP TRIGGER IF EXISTS "cachegen__feddirect_4dc3d8b5_update_0";
CREATE TRIGGER "cachegen__feddirect_4dc3d8b5_update_0" AFTER UPDATE ON "fedDirect" FOR EACH ROW
  BEGIN INSERT INTO "cachegen_outbox" (tbl) VALUES ('fedDirect'); END;
DROP TRIGGER IF EXISTS "cachegen__feddirect_4dc3d8b5_update";
CREATE TRIGGER "cachegen__feddirect_4dc3d8b5_update" AFTER UPDATE ON "fedDirect" FOR EACH ROW
  BEGIN INSERT INTO "cachegen_outbox" (tbl, col, val) SELECT 'fedDirect', CASE WHEN fits THEN col END, CASE WHEN fits THEN val END FROM (
    SELECT col, val, val IS NULL OR typeof(val) IN ('integer', 'text') AND length(CAST(val AS BLOB)) <= 2048 AS fits FROM (
      SELECT 'id' AS col, +OLD."id" AS val
      UNION ALL SELECT 'id' AS col, +NEW."id" AS val WHERE NEW."id" IS NOT OLD."id" COLLATE BINARY
      UNION ALL SELECT 'owner' AS col, +OLD."owner" AS val
      UNION ALL SELECT 'owner' AS col, +NEW."owner" AS val WHERE NEW."owner" IS NOT OLD."owner" COLLATE BINARY
      UNION ALL SELECT 'shelf' AS col, +OLD."shelf" AS val
      UNION ALL SELECT 'shelf' AS col, +NEW."shelf" AS val WHERE NEW."shelf" IS NOT OLD."shelf" COLLATE BINARY)); END;
DROP TRIGGER IF EXISTS "cachegen__feddirect_4dc3d8b5_update_0";

DROP TRIGGER IF EXISTS "cachegen__feddirect_4dc3d8b5_delete_0";
CREATE TRIGGER "cachegen__feddirect_4dc3d8b5_delete_0" AFTER DELETE ON "fedDirect" FOR EACH ROW
  BEGIN INSERT INTO "cachegen_outbox" (tbl) VALUES ('fedDirect'); END;
DROP TRIGGER IF EXISTS "cachegen__feddirect_4dc3d8b5_delete";
CREATE TRIGGER "cachegen__feddirect_4dc3d8b5_delete" AFTER DELETE ON "fedDirect" FOR EACH ROW
  BEGIN INSERT INTO "cachegen_outbox" (tbl, col, val) SELECT 'fedDirect', CASE WHEN fits THEN col END, CASE WHEN fits THEN val END FROM (
    SELECT col, val, val IS NULL OR typeof(val) IN ('integer', 'text') AND length(CAST(val AS BLOB)) <= 2048 AS fits FROM (
      SELECT 'id' AS col, +OLD."id" AS val
      UNION ALL SELECT 'owner' AS col, +OLD."owner" AS val
      UNION ALL SELECT 'shelf' AS col, +OLD."shelf" AS val)); END;
DROP TRIGGER IF EXISTS "cachegen__feddirect_4dc3d8b5_delete_0";

INSERT OR IGNORE INTO "cachegen_reads" (tbl, col, schema_name, table_name, trigger_name) VALUES
  ('fedDirect', '', '', 'fedDirect', 'cachegen__feddirect_4dc3d8b5'),
  ('fedDirect', 'id', '', 'fedDirect', 'cachegen__feddirect_4dc3d8b5'),
  ('fedDirect', 'owner', '', 'fedDirect', 'cachegen__feddirect_4dc3d8b5'),
  ('fedDirect', 'shelf', '', 'fedDirect', 'cachegen__feddirect_4dc3d8b5');

DROP TRIGGER IF EXISTS "cachegen__found_bcc649cf_insert_0";
CREATE TRIGGER "cachegen__found_bcc649cf_insert_0" AFTER INSERT ON "found" FOR EACH ROW
  BEGIN INSERT INTO "cachegen_outbox" (tbl) VALUES ('found'); END;
DROP TRIGGER IF EXISTS "cachegen__found_bcc649cf_insert";
CREATE TRIGGER "cachegen__found_bcc649cf_insert" AFTER INSERT ON "found" FOR EACH ROW
  BEGIN INSERT INTO "cachegen_outbox" (tbl, col, val) SELECT 'found', CASE WHEN fits THEN col END, CASE WHEN fits THEN val END FROM (
    SELECT col, val, val IS NULL OR typeof(val) IN ('integer', 'text') AND length(CAST(val AS BLOB)) <= 2048 AS fits FROM (
      SELECT 'id' AS col, +NEW."id" AS val)); END;
DROP TRIGGER IF EXISTS "cachegen__found_bcc649cf_insert_0";

DROP TRIGGER IF EXISTS "cachegen__found_bcc649cf_update_0";
CREATE TRIGGER "cachegen__found_bcc649cf_update_0" AFTER UPDATE ON "found" FOR EACH ROW
  BEGIN INSERT INTO "cachegen_outbox" (tbl) VALUES ('found'); END;
DROP TRIGGER IF EXISTS "cachegen__found_bcc649cf_update";
CREATE TRIGGER "cachegen__found_bcc649cf_update" AFTER UPDATE ON "found" FOR EACH ROW
  BEGIN INSERT INTO "cachegen_outbox" (tbl, col, val) SELECT 'found', CASE WHEN fits THEN col END, CASE WHEN fits THEN val END FROM (
    SELECT col, val, val IS NULL OR typeof(val) IN ('integer', 'text') AND length(CAST(val AS BLOB)) <= 2048 AS fits FROM (
      SELECT 'id' AS col, +OLD."id" AS val
      UNION ALL SELECT 'id' AS col, +NEW."id" AS val WHERE NEW."id" IS NOT OLD."id" COLLATE BINARY)); END;
DROP TRIGGER IF EXISTS "cachegen__found_bcc649cf_update_0";

DROP TRIGGER IF EXISTS "cachegen__found_bcc649cf_delete_0";
CREATE TRIGGER "cachegen__found_bcc649cf_delete_0" AFTER DELETE ON "found" FOR EACH ROW
  BEGIN INSERT INTO "cachegen_outbox" (tbl) VALUES ('found'); END;
DROP TRIGGER IF EXISTS "cachegen__found_bcc649cf_delete";
CREATE TRIGGER "cachegen__found_bcc649cf_delete" AFTER DELETE ON "found" FOR EACH ROW
  BEGIN INSERT INTO "cachegen_outbox" (tbl, col, val) SELECT 'found', CASE WHEN fits THEN col END, CASE WHEN fits THEN val END FROM (
    SELECT col, val, val IS NULL OR typeof(val) IN ('integer', 'text') AND length(CAST(val AS BLOB)) <= 2048 AS fits FROM (
      SELECT 'id' AS col, +OLD."id" AS val)); END;
DROP TRIGGER IF EXISTS "cachegen__found_bcc649cf_delete_0";

INSERT OR IGNORE INTO "cachegen_reads" (tbl, col, schema_name, table_name, trigger_name) VALUES
  ('found', '', '', 'found', 'cachegen__found_bcc649cf'),
  ('found', 'id', '', 'found', 'cachegen__found_bcc649cf');

-- Rows may have changed while no trigger watched.
INSERT INTO "cachegen_outbox" (tbl) SELECT DISTINCT tbl FROM "cachegen_reads";
