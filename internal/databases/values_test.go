//go:build unix

package databases

import (
	"math"
	"strings"
	"testing"

	"github.com/cachegen/cachegen/internal/databases/values"
)

const uuidText = "a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11"

var uuid = [16]byte{0xa0, 0xee, 0xbc, 0x99, 0x9c, 0x0b, 0x4e, 0xf8, 0xbb, 0x6d, 0x6b, 0xb9, 0xbd, 0x38, 0x0a, 0x11}

// How much a write evicts.
const (
	byValue = iota
	// byTable is for a type that Follow warns of, and byTableNow for one value of a type that is fine.
	byTable
	byTableNow
)

// In each case, a reader asks for a value that the database takes as equal to the stored one.
var columnCases = []struct {
	servers, column, stored string
	asked                   any
	evicts                  int
}{
	{"postgres mariadb mysql sqlite", "bigint", "-9223372036854775808", int64(math.MinInt64), byValue},
	{"postgres mariadb mysql sqlite", "smallint", "7", "007", byValue},
	{"postgres mariadb mysql sqlite", "boolean", "true", true, byValue},
	{"postgres mariadb mysql sqlite", "boolean", "false", false, byValue},
	{"postgres mariadb mysql sqlite", "text", "NULL", nil, byValue},
	{"postgres mariadb mysql sqlite", "text", "''", "", byValue},
	{"postgres mariadb mysql sqlite", "text", "'it''s 東京: 100% {x} #😀\n'", "it's 東京: 100% {x} #😀\n", byValue},
	{"postgres mariadb mysql sqlite", "text", "'" + strings.Repeat("é", 1024) + "'", strings.Repeat("é", 1024), byValue},
	{"postgres mariadb mysql sqlite", "text", "'" + strings.Repeat("é", 3000) + "'", strings.Repeat("é", 3000), byTableNow},
	{"postgres mariadb mysql", "char(8)", "'ab'", "ab", byValue},
	{"postgres mariadb", "char(8)", "'ab'", "ab   ", byValue},
	{"postgres mariadb", "uuid", "'" + strings.ToUpper(uuidText) + "'", uuid, byValue},
	{"postgres mariadb", "uuid", "'" + uuidText + "'", strings.ToUpper(strings.ReplaceAll(uuidText, "-", "")), byValue},
	{"mariadb mysql sqlite", "char(36)", "'" + uuidText + "'", uuid, byValue},
	{"postgres mariadb mysql", "numeric(8, 2)", "5", int64(5), byTable},
	{"postgres mariadb mysql", "float", "5", int64(5), byTable},
	{"postgres mariadb mysql", "date", "'2026-01-02'", "2026-1-2", byTable},

	{"postgres", "citext", "'JOSÉ'", "josÉ", byValue},
	{"postgres", "mood", "'calm'", "calm", byValue},
	{"postgres", "flag", "true", true, byValue},
	{"postgres", "text COLLATE caseless", "'José'", "JOSE\u0301", byValue},
	{"postgres", "text COLLATE numbers", "'a01'", "a1", byTable},
	{"postgres", "bytea", "'ab'", "ab", byTable},

	{"mariadb", "varchar(20)", "'José '", "jose", byValue},
	{"mysql", "varchar(20)", "'José'", "jose", byValue},
	{"mariadb mysql", "varchar(20) COLLATE utf8mb4_general_ci", "'Straße😀'", "strase🎉", byValue},
	{"mariadb mysql", "varchar(20) COLLATE utf8mb4_unicode_ci", "'Straße'", "ＳＴＲＡＳＳＥ", byValue},
	{"mariadb mysql", "varchar(20) CHARACTER SET latin1 COLLATE latin1_bin", "'é'", "é", byValue},
	{"mariadb mysql", "varchar(20) CHARACTER SET latin1", "'Müller'", "myller", byTable},
	{"mariadb mysql", "int(5) zerofill", "42", int64(42), byValue},
	{"mariadb mysql", "bigint unsigned", "18446744073709551615", uint64(math.MaxUint64), byValue},
	{"mariadb mysql", "enum('calm', 'cross')", "'calm'", "CALM", byValue},
	{"mariadb mysql", "varchar(20)", "'007'", int64(7), byValue},
	{"mariadb mysql", "binary(2)", "X'ff00'", "\xff\x00", byTable},
	{"mariadb mysql", "bit(1)", "1", true, byTable},

	{"sqlite", "text COLLATE NOCASE", "'ANN'", "ann", byValue},
	{"sqlite", "text COLLATE RTRIM", "'ann  '", "ann", byValue},
	{"sqlite", "integer", "5", "5.0", byValue},
	{"sqlite", "real", "5", int64(5), byTableNow},
	{"sqlite", "blob", "5.0", int64(5), byTableNow},
}

func (s *site) product() string {
	if s.MySQL.MariaDB {
		return "mariadb"
	}
	return s.Dialect
}

func count(things values.Things, v any) int {
	switch v := v.(type) {
	case string:
		return must(things.ByText(ctx, v))
	case int64:
		return must(things.ByInt(ctx, v))
	case uint64:
		return must(things.ByUint(ctx, v))
	case bool:
		return must(things.ByBool(ctx, v))
	case [16]byte:
		return must(things.ByUUID(ctx, v))
	}
	return must(things.ByNull(ctx, nil))
}

func TestColumnTypes(t *testing.T) {
	on(t, "all", func(t *testing.T, s *site) {
		if s.Dialect == "postgres" {
			s.exec(`CREATE EXTENSION citext; CREATE TYPE mood AS ENUM ('calm'); CREATE DOMAIN flag AS boolean;
				CREATE COLLATION caseless (provider = icu, locale = 'und-u-ks-level2', deterministic = false);
				CREATE COLLATION numbers (provider = icu, locale = 'und-u-kn', deterministic = false)`)
		}
		for _, c := range columnCases {
			if !strings.Contains(c.servers, s.product()) {
				continue
			}
			t.Run(c.column, func(t *testing.T) {
				s := new(*s)
				s.t = t
				s.db = s.open("root") // pgx remembers the types of a statement's parameters
				s.exec("DROP TABLE IF EXISTS things; CREATE TABLE things (v %s)", c.column)
				s.install("values")
				p := s.follower()
				things := must(values.NewCachedThings(values.Store{DB: s.db, Param: s.pick("$1", "?", "?")}, p.m))
				var other any
				if c.asked == nil {
					other = ""
				}
				equal(t, count(things, c.asked)+count(things, other), 0)
				check(things.Exec(ctx, "INSERT INTO things VALUES ("+c.stored+")"))
				equal(t, count(things, c.asked), 1)
				check(things.Exec(ctx, "DELETE FROM things"))
				equal(t, count(things, c.asked), 0)

				equal(t, p.loads(func() { count(things, other) }), c.evicts != byValue)
				equal(t, len(p.said("every write evicts all of things")) > 0, c.evicts == byTable)
				p.neverSaid("evicted every table")
			})
		}
	})
}
