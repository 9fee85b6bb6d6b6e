-- Written by cachegen -sql sqlite. It can be run again, and it replaces an earlier version.

-- A misspelt name fails here, before anything has changed.
SELECT count(*), count(t."id"), count(t."sale_id") FROM "items" AS t WHERE 1 = 0;
SELECT count(*), count(t."id") FROM "sales" AS t WHERE 1 = 0;

CREATE TABLE IF NOT EXISTS "cachegen_outbox" (
  id INTEGER PRIMARY KEY AUTOINCREMENT, tbl TEXT NOT NULL, col TEXT, val TEXT);
CREATE TABLE IF NOT EXISTS "cachegen_reads" (
  tbl TEXT, col TEXT, schema_name TEXT NOT NULL, table_name TEXT NOT NULL, trigger_name TEXT NOT NULL,
  exact INTEGER, cascades TEXT, PRIMARY KEY (tbl, col));
CREATE TABLE IF NOT EXISTS "cachegen_feed" (
  id INTEGER PRIMARY KEY, version INTEGER NOT NULL, owner TEXT, holder TEXT, expires INTEGER NOT NULL DEFAULT 0, seen TEXT);
INSERT OR IGNORE INTO "cachegen_feed" (id, version) VALUES (1, 1);
DELETE FROM "cachegen_reads" WHERE NOT (1 = 0
  OR tbl = 'items' AND col IN ('', 'id', 'sale_id')
  OR tbl = 'sales' AND col IN ('', 'id'));

DROP TRIGGER IF EXISTS "cachegen__items_5f3c4f85_insert_0";
CREATE TRIGGER "cachegen__items_5f3c4f85_insert_0" AFTER INSERT ON "items" FOR EACH ROW
  BEGIN INSERT INTO "cachegen_outbox" (tbl) VALUES ('items'); END;
DROP TRIGGER IF EXISTS "cachegen__items_5f3c4f85_insert";
CREATE TRIGGER "cachegen__items_5f3c4f85_insert" AFTER INSERT ON "items" FOR EACH ROW
  BEGIN INSERT INTO "cachegen_outbox" (tbl, col, val) SELECT 'items', CASE WHEN fits THEN col END, CASE WHEN fits THEN val END FROM (
    SELECT col, val, val IS NULL OR typeof(val) IN ('integer', 'text') AND length(CAST(val AS BLOB)) <= 2048 AS fits FROM (
      SELECT 'id' AS col, +NEW."id" AS val
      UNION ALL SELECT 'sale_id' AS col, +NEW."sale_id" AS val)); END;
DROP TRIGGER IF EXISTS "cachegen__items_5f3c4f85_insert_0";

DROP TRIGGER IF EXISTS "cachegen__items_5f3c4f85_update_0";
CREATE TRIGGER "cachegen__items_5f3c4f85_update_0" AFTER UPDATE ON "items" FOR EACH ROW
  BEGIN INSERT INTO "cachegen_outbox" (tbl) VALUES ('items'); END;
DROP TRIGGER IF EXISTS "cachegen__items_5f3c4f85_update";
CREATE TRIGGER "cachegen__items_5f3c4f85_update" AFTER UPDATE ON "items" FOR EACH ROW
  BEGIN INSERT INTO "cachegen_outbox" (tbl, col, val) SELECT 'items', CASE WHEN fits THEN col END, CASE WHEN fits THEN val END FROM (
    SELECT col, val, val IS NULL OR typeof(val) IN ('integer', 'text') AND length(CAST(val AS BLOB)) <= 2048 AS fits FROM (
      SELECT 'id' AS col, +OLD."id" AS val
      UNION ALL SELECT 'id' AS col, +NEW."id" AS val WHERE NEW."id" IS NOT OLD."id" COLLATE BINARY
      UNION ALL SELECT 'sale_id' AS col, +OLD."sale_id" AS val
      UNION ALL SELECT 'sale_id' AS col, +NEW."sale_id" AS val WHERE NEW."sale_id" IS NOT OLD."sale_id" COLLATE BINARY)); END;
DROP TRIGGER IF EXISTS "cachegen__items_5f3c4f85_update_0";

DROP TRIGGER IF EXISTS "cachegen__items_5f3c4f85_delete_0";
CREATE TRIGGER "cachegen__items_5f3c4f85_delete_0" AFTER DELETE ON "items" FOR EACH ROW
  BEGIN INSERT INTO "cachegen_outbox" (tbl) VALUES ('items'); END;
DROP TRIGGER IF EXISTS "cachegen__items_5f3c4f85_delete";
CREATE TRIGGER "cachegen__items_5f3c4f85_delete" AFTER DELETE ON "items" FOR EACH ROW
  BEGIN INSERT INTO "cachegen_outbox" (tbl, col, val) SELECT 'items', CASE WHEN fits THEN col END, CASE WHEN fits THEN val END FROM (
    SELECT col, val, val IS NULL OR typeof(val) IN ('integer', 'text') AND length(CAST(val AS BLOB)) <= 2048 AS fits FROM (
      SELECT 'id' AS col, +OLD."id" AS val
      UNION ALL SELECT 'sale_id' AS col, +OLD."sale_id" AS val)); END;
DROP TRIGGER IF EXISTS "cachegen__items_5f3c4f85_delete_0";

INSERT OR IGNORE INTO "cachegen_reads" (tbl, col, schema_name, table_name, trigger_name) VALUES
  ('items', '', '', 'items', 'cachegen__items_5f3c4f85'),
  ('items', 'id', '', 'items', 'cachegen__items_5f3c4f85'),
  ('items', 'sale_id', '', 'items', 'cachegen__items_5f3c4f85');

DROP TRIGGER IF EXISTS "cachegen__sales_e04eb290_insert_0";
CREATE TRIGGER "cachegen__sales_e04eb290_insert_0" AFTER INSERT ON "sales" FOR EACH ROW
  BEGIN INSERT INTO "cachegen_outbox" (tbl) VALUES ('sales'); END;
DROP TRIGGER IF EXISTS "cachegen__sales_e04eb290_insert";
CREATE TRIGGER "cachegen__sales_e04eb290_insert" AFTER INSERT ON "sales" FOR EACH ROW
  BEGIN INSERT INTO "cachegen_outbox" (tbl, col, val) SELECT 'sales', CASE WHEN fits THEN col END, CASE WHEN fits THEN val END FROM (
    SELECT col, val, val IS NULL OR typeof(val) IN ('integer', 'text') AND length(CAST(val AS BLOB)) <= 2048 AS fits FROM (
      SELECT 'id' AS col, +NEW."id" AS val)); END;
DROP TRIGGER IF EXISTS "cachegen__sales_e04eb290_insert_0";

DROP TRIGGER IF EXISTS "cachegen__sales_e04eb290_update_0";
CREATE TRIGGER "cachegen__sales_e04eb290_update_0" AFTER UPDATE ON "sales" FOR EACH ROW
  BEGIN INSERT INTO "cachegen_outbox" (tbl) VALUES ('sales'); END;
DROP TRIGGER IF EXISTS "cachegen__sales_e04eb290_update";
CREATE TRIGGER "cachegen__sales_e04eb290_update" AFTER UPDATE ON "sales" FOR EACH ROW
  BEGIN INSERT INTO "cachegen_outbox" (tbl, col, val) SELECT 'sales', CASE WHEN fits THEN col END, CASE WHEN fits THEN val END FROM (
    SELECT col, val, val IS NULL OR typeof(val) IN ('integer', 'text') AND length(CAST(val AS BLOB)) <= 2048 AS fits FROM (
      SELECT 'id' AS col, +OLD."id" AS val
      UNION ALL SELECT 'id' AS col, +NEW."id" AS val WHERE NEW."id" IS NOT OLD."id" COLLATE BINARY)); END;
DROP TRIGGER IF EXISTS "cachegen__sales_e04eb290_update_0";

DROP TRIGGER IF EXISTS "cachegen__sales_e04eb290_delete_0";
CREATE TRIGGER "cachegen__sales_e04eb290_delete_0" AFTER DELETE ON "sales" FOR EACH ROW
  BEGIN INSERT INTO "cachegen_outbox" (tbl) VALUES ('sales'); END;
DROP TRIGGER IF EXISTS "cachegen__sales_e04eb290_delete";
CREATE TRIGGER "cachegen__sales_e04eb290_delete" AFTER DELETE ON "sales" FOR EACH ROW
  BEGIN INSERT INTO "cachegen_outbox" (tbl, col, val) SELECT 'sales', CASE WHEN fits THEN col END, CASE WHEN fits THEN val END FROM (
    SELECT col, val, val IS NULL OR typeof(val) IN ('integer', 'text') AND length(CAST(val AS BLOB)) <= 2048 AS fits FROM (
      SELECT 'id' AS col, +OLD."id" AS val)); END;
DROP TRIGGER IF EXISTS "cachegen__sales_e04eb290_delete_0";

INSERT OR IGNORE INTO "cachegen_reads" (tbl, col, schema_name, table_name, trigger_name) VALUES
  ('sales', '', '', 'sales', 'cachegen__sales_e04eb290'),
  ('sales', 'id', '', 'sales', 'cachegen__sales_e04eb290');

-- Rows may have changed while no trigger watched.
INSERT INTO "cachegen_outbox" (tbl) SELECT DISTINCT tbl FROM "cachegen_reads";
