package sqltext

import (
	"fmt"
	"strings"
	"unicode/utf8"
)

// mysql serves MariaDB too. A trigger is one statement, so it needs no DELIMITER.
var mysql = stepwise{
	checkRead: func(r Read) error {
		for _, name := range []string{r.Schema, r.Table, r.Column} {
			if utf8.RuneCountInString(name) > 64 {
				return fmt.Errorf("the name %q is longer than MySQL's 64 characters", name)
			}
		}
		return nil
	},
	quote: backQuote,
	text:  mysqlText,
	tables: `CREATE TABLE IF NOT EXISTS %s (
  id bigint AUTO_INCREMENT PRIMARY KEY, tbl varbinary(400) NOT NULL, col varbinary(200), val varbinary(2049)) ENGINE = InnoDB;
CREATE TABLE IF NOT EXISTS %s (
  tbl varbinary(400), col varbinary(200), schema_name varbinary(200) NOT NULL, table_name varbinary(200) NOT NULL,
  trigger_name varbinary(64) NOT NULL, exact integer, cascades mediumblob, PRIMARY KEY (tbl, col)) ENGINE = InnoDB;
CREATE TABLE IF NOT EXISTS %s (
  id integer PRIMARY KEY, version integer NOT NULL, owner blob, holder blob, expires bigint NOT NULL DEFAULT 0, seen mediumblob) ENGINE = InnoDB;`,
	insertNew: "INSERT IGNORE INTO",
	body:      "%s;",
	changes:   mysqlChanges,
	// Outside a stored program, a bad setting is the one way to fail with words of our own.
	refuseTriggers: `SET SESSION sql_mode = COALESCE((
  SELECT CONCAT('first run DROP TRIGGER ', MIN(trigger_name)) FROM information_schema.triggers
  WHERE trigger_schema = DATABASE() AND INSTR(trigger_name, '%s') = 1), @@SESSION.sql_mode);`,
	needsView: true,
}

// mysqlChanges writes a value twice if an update leaves it alone. To choose rows takes INSERT ... SELECT,
// which in MariaDB locks the outbox's counter, and so all other writers, until the user's statement ends.
func mysqlChanges(t table, e event) string {
	name := mysqlText(t.spelling())
	var rows []string
	for _, c := range t.columns {
		for _, row := range e.rows {
			// Numbers and bytes have the character set "binary". To convert bytes could fail the write.
			rows = append(rows, fmt.Sprintf(
				"(%s, %s, LEFT(IF(CHARSET(%[3]s) = 'binary', CAST(CONCAT(%[3]s) AS BINARY), CAST(CONVERT(%[3]s USING utf8mb4) AS BINARY)), %d))",
				name, mysqlText(c), row+"."+backQuote(c), longestValue+1))
		}
	}
	if e.name == "delete" {
		rows = append(rows, "("+name+", '', 'delete')")
	} else if len(rows) == 0 {
		rows = append(rows, "("+name+", '', NULL)")
	}
	return "VALUES\n    " + strings.Join(rows, ",\n    ")
}

func backQuote(name string) string { return "`" + strings.ReplaceAll(name, "`", "``") + "`" }

// mysqlText returns a literal that means the same bytes in any sql_mode and character set.
func mysqlText(text string) string {
	if strings.ContainsFunc(text, func(r rune) bool { return r == '\\' || r == '\'' || r >= utf8.RuneSelf }) {
		return fmt.Sprintf("X'%x'", text)
	}
	return singleQuote(text)
}
