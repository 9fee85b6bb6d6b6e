-- Written by cachegen -sql mysql. It can be run again, and it replaces an earlier version.

-- A misspelt name fails here, before anything has changed.
SELECT count(*), count(t.`id`) FROM `orgs` AS t WHERE 1 = 0;
SELECT count(*), count(t.`id`), count(t.`org_id`) FROM `users` AS t WHERE 1 = 0;

CREATE TABLE IF NOT EXISTS `cachegen_outbox` (
  id bigint AUTO_INCREMENT PRIMARY KEY, tbl varbinary(400) NOT NULL, col varbinary(200), val varbinary(2049)) ENGINE = InnoDB;
CREATE TABLE IF NOT EXISTS `cachegen_reads` (
  tbl varbinary(400), col varbinary(200), schema_name varbinary(200) NOT NULL, table_name varbinary(200) NOT NULL,
  trigger_name varbinary(64) NOT NULL, exact integer, cascades mediumblob, PRIMARY KEY (tbl, col)) ENGINE = InnoDB;
CREATE TABLE IF NOT EXISTS `cachegen_feed` (
  id integer PRIMARY KEY, version integer NOT NULL, owner blob, holder blob, expires bigint NOT NULL DEFAULT 0, seen mediumblob) ENGINE = InnoDB;
INSERT IGNORE INTO `cachegen_feed` (id, version) VALUES (1, 1);
DELETE FROM `cachegen_reads` WHERE NOT (1 = 0
  OR tbl = 'orgs' AND col IN ('', 'id')
  OR tbl = 'users' AND col IN ('', 'id', 'org_id'));

DROP TRIGGER IF EXISTS `cachegen__orgs_566bf5c5_insert_0`;
CREATE TRIGGER `cachegen__orgs_566bf5c5_insert_0` AFTER INSERT ON `orgs` FOR EACH ROW
  INSERT INTO `cachegen_outbox` (tbl) VALUES ('orgs');
DROP TRIGGER IF EXISTS `cachegen__orgs_566bf5c5_insert`;
CREATE TRIGGER `cachegen__orgs_566bf5c5_insert` AFTER INSERT ON `orgs` FOR EACH ROW
  INSERT INTO `cachegen_outbox` (tbl, col, val) VALUES
    ('orgs', 'id', LEFT(IF(CHARSET(NEW.`id`) = 'binary', CAST(CONCAT(NEW.`id`) AS BINARY), CAST(CONVERT(NEW.`id` USING utf8mb4) AS BINARY)), 2049));
DROP TRIGGER IF EXISTS `cachegen__orgs_566bf5c5_insert_0`;

DROP TRIGGER IF EXISTS `cachegen__orgs_566bf5c5_update_0`;
CREATE TRIGGER `cachegen__orgs_566bf5c5_update_0` AFTER UPDATE ON `orgs` FOR EACH ROW
  INSERT INTO `cachegen_outbox` (tbl) VALUES ('orgs');
DROP TRIGGER IF EXISTS `cachegen__orgs_566bf5c5_update`;
CREATE TRIGGER `cachegen__orgs_566bf5c5_update` AFTER UPDATE ON `orgs` FOR EACH ROW
  INSERT INTO `cachegen_outbox` (tbl, col, val) VALUES
    ('orgs', 'id', LEFT(IF(CHARSET(OLD.`id`) = 'binary', CAST(CONCAT(OLD.`id`) AS BINARY), CAST(CONVERT(OLD.`id` USING utf8mb4) AS BINARY)), 2049)),
    ('orgs', 'id', LEFT(IF(CHARSET(NEW.`id`) = 'binary', CAST(CONCAT(NEW.`id`) AS BINARY), CAST(CONVERT(NEW.`id` USING utf8mb4) AS BINARY)), 2049));
DROP TRIGGER IF EXISTS `cachegen__orgs_566bf5c5_update_0`;

DROP TRIGGER IF EXISTS `cachegen__orgs_566bf5c5_delete_0`;
CREATE TRIGGER `cachegen__orgs_566bf5c5_delete_0` AFTER DELETE ON `orgs` FOR EACH ROW
  INSERT INTO `cachegen_outbox` (tbl) VALUES ('orgs');
DROP TRIGGER IF EXISTS `cachegen__orgs_566bf5c5_delete`;
CREATE TRIGGER `cachegen__orgs_566bf5c5_delete` AFTER DELETE ON `orgs` FOR EACH ROW
  INSERT INTO `cachegen_outbox` (tbl, col, val) VALUES
    ('orgs', 'id', LEFT(IF(CHARSET(OLD.`id`) = 'binary', CAST(CONCAT(OLD.`id`) AS BINARY), CAST(CONVERT(OLD.`id` USING utf8mb4) AS BINARY)), 2049)),
    ('orgs', '', 'delete');
DROP TRIGGER IF EXISTS `cachegen__orgs_566bf5c5_delete_0`;

INSERT IGNORE INTO `cachegen_reads` (tbl, col, schema_name, table_name, trigger_name) VALUES
  ('orgs', '', '', 'orgs', 'cachegen__orgs_566bf5c5'),
  ('orgs', 'id', '', 'orgs', 'cachegen__orgs_566bf5c5');

DROP TRIGGER IF EXISTS `cachegen__users_7dfb4cf6_insert_0`;
CREATE TRIGGER `cachegen__users_7dfb4cf6_insert_0` AFTER INSERT ON `users` FOR EACH ROW
  INSERT INTO `cachegen_outbox` (tbl) VALUES ('users');
DROP TRIGGER IF EXISTS `cachegen__users_7dfb4cf6_insert`;
CREATE TRIGGER `cachegen__users_7dfb4cf6_insert` AFTER INSERT ON `users` FOR EACH ROW
  INSERT INTO `cachegen_outbox` (tbl, col, val) VALUES
    ('users', 'id', LEFT(IF(CHARSET(NEW.`id`) = 'binary', CAST(CONCAT(NEW.`id`) AS BINARY), CAST(CONVERT(NEW.`id` USING utf8mb4) AS BINARY)), 2049)),
    ('users', 'org_id', LEFT(IF(CHARSET(NEW.`org_id`) = 'binary', CAST(CONCAT(NEW.`org_id`) AS BINARY), CAST(CONVERT(NEW.`org_id` USING utf8mb4) AS BINARY)), 2049));
DROP TRIGGER IF EXISTS `cachegen__users_7dfb4cf6_insert_0`;

DROP TRIGGER IF EXISTS `cachegen__users_7dfb4cf6_update_0`;
CREATE TRIGGER `cachegen__users_7dfb4cf6_update_0` AFTER UPDATE ON `users` FOR EACH ROW
  INSERT INTO `cachegen_outbox` (tbl) VALUES ('users');
DROP TRIGGER IF EXISTS `cachegen__users_7dfb4cf6_update`;
CREATE TRIGGER `cachegen__users_7dfb4cf6_update` AFTER UPDATE ON `users` FOR EACH ROW
  INSERT INTO `cachegen_outbox` (tbl, col, val) VALUES
    ('users', 'id', LEFT(IF(CHARSET(OLD.`id`) = 'binary', CAST(CONCAT(OLD.`id`) AS BINARY), CAST(CONVERT(OLD.`id` USING utf8mb4) AS BINARY)), 2049)),
    ('users', 'id', LEFT(IF(CHARSET(NEW.`id`) = 'binary', CAST(CONCAT(NEW.`id`) AS BINARY), CAST(CONVERT(NEW.`id` USING utf8mb4) AS BINARY)), 2049)),
    ('users', 'org_id', LEFT(IF(CHARSET(OLD.`org_id`) = 'binary', CAST(CONCAT(OLD.`org_id`) AS BINARY), CAST(CONVERT(OLD.`org_id` USING utf8mb4) AS BINARY)), 2049)),
    ('users', 'org_id', LEFT(IF(CHARSET(NEW.`org_id`) = 'binary', CAST(CONCAT(NEW.`org_id`) AS BINARY), CAST(CONVERT(NEW.`org_id` USING utf8mb4) AS BINARY)), 2049));
DROP TRIGGER IF EXISTS `cachegen__users_7dfb4cf6_update_0`;

DROP TRIGGER IF EXISTS `cachegen__users_7dfb4cf6_delete_0`;
CREATE TRIGGER `cachegen__users_7dfb4cf6_delete_0` AFTER DELETE ON `users` FOR EACH ROW
  INSERT INTO `cachegen_outbox` (tbl) VALUES ('users');
DROP TRIGGER IF EXISTS `cachegen__users_7dfb4cf6_delete`;
CREATE TRIGGER `cachegen__users_7dfb4cf6_delete` AFTER DELETE ON `users` FOR EACH ROW
  INSERT INTO `cachegen_outbox` (tbl, col, val) VALUES
    ('users', 'id', LEFT(IF(CHARSET(OLD.`id`) = 'binary', CAST(CONCAT(OLD.`id`) AS BINARY), CAST(CONVERT(OLD.`id` USING utf8mb4) AS BINARY)), 2049)),
    ('users', 'org_id', LEFT(IF(CHARSET(OLD.`org_id`) = 'binary', CAST(CONCAT(OLD.`org_id`) AS BINARY), CAST(CONVERT(OLD.`org_id` USING utf8mb4) AS BINARY)), 2049)),
    ('users', '', 'delete');
DROP TRIGGER IF EXISTS `cachegen__users_7dfb4cf6_delete_0`;

INSERT IGNORE INTO `cachegen_reads` (tbl, col, schema_name, table_name, trigger_name) VALUES
  ('users', '', '', 'users', 'cachegen__users_7dfb4cf6'),
  ('users', 'id', '', 'users', 'cachegen__users_7dfb4cf6'),
  ('users', 'org_id', '', 'users', 'cachegen__users_7dfb4cf6');

-- Rows may have changed while no trigger watched.
INSERT INTO `cachegen_outbox` (tbl) SELECT DISTINCT tbl FROM `cachegen_reads`;
