//go:build unix

package databases

import (
	"database/sql"
	"fmt"
	"strings"
)

// Collations are those of MariaDB and MySQL whose equal characters fold to one text.
var Collations = []string{"utf8mb4_uca1400_ai_ci", "utf8mb4_0900_ai_ci", "utf8mb4_unicode_520_ci", "utf8mb4_unicode_ci", "utf8mb4_general_ci"}

// Weights returns what a server compares in place of each character, or nil if it lacks the collation.
// It leaves out the planes that hold only ideographs, private characters or none.
func Weights(db *sql.DB, collation string) (map[rune][]string, error) {
	if _, err := db.Exec("SELECT _utf8mb4'a' COLLATE " + collation); err != nil && strings.Contains(err.Error(), "Unknown collation") {
		return nil, nil
	}
	// Each row is a block of 2,048 characters. Block 27 has the surrogates.
	rows, err := db.Query(fmt.Sprintf(`SET SESSION group_concat_max_len = 1000000;
		SELECT block, GROUP_CONCAT(HEX(WEIGHT_STRING(CONVERT(CHAR(block * 2048 + i - 1 USING utf32) USING utf8mb4) COLLATE %s)) ORDER BY i)
		FROM (SELECT i - 1 AS block FROM %s WHERE i <> 28 UNION SELECT 95 UNION SELECT 448) blocks, (SELECT DISTINCT i FROM %s) places
		GROUP BY block`, collation, Series(64), Series(2048)))
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	weights := map[rune][]string{}
	for rows.Next() {
		var block rune
		var list string
		if err := rows.Scan(&block, &list); err != nil {
			return nil, err
		}
		for i, hex := range strings.Split(list, ",") {
			weights[block*2048+rune(i)] = splitWeights(hex)
		}
	}
	return weights, rows.Err()
}

func splitWeights(hex string) (weights []string) {
	for hex != "" {
		n := 4
		if strings.HasPrefix(hex, "FB") && len(hex) >= 8 { // an ideograph's weight has two parts
			n = 8
		}
		weights, hex = append(weights, hex[:n]), hex[n:]
	}
	return weights
}

// ICUPairs returns characters that PostgreSQL takes as equal when it ignores case and accents.
func ICUPairs(db *sql.DB) (pairs [][2]rune, _ error) {
	if _, err := db.Exec("CREATE COLLATION loose (provider = icu, locale = 'und-u-ks-level1', deterministic = false)"); err != nil {
		return nil, err
	}
	rows, err := db.Query(`SELECT i, first FROM (
		SELECT i, min(i) OVER (PARTITION BY chr(i) COLLATE loose) AS first
		FROM generate_series(1, 131071) i WHERE i NOT BETWEEN 55296 AND 57343) characters WHERE i <> first ORDER BY i`)
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	for rows.Next() {
		var pair [2]rune
		if err := rows.Scan(&pair[0], &pair[1]); err != nil {
			return nil, err
		}
		pairs = append(pairs, pair)
	}
	return pairs, rows.Err()
}
