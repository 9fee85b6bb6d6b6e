package redistest

import "strings"

const clusterSlots = 16384

// hashed returns the part of a key that decides its shard: its hash tag, or else all of it.
func hashed(key string) string {
	_, rest, _ := strings.Cut(key, "{")
	if tag, _, closed := strings.Cut(rest, "}"); closed && tag != "" {
		return tag
	}
	return key
}

// slotOf is CLUSTER KEYSLOT, a CRC-16/XMODEM. It asks no server, since any of them may be down.
func slotOf(key string) int {
	var crc uint16
	for _, b := range []byte(hashed(key)) {
		crc ^= uint16(b) << 8
		for range 8 {
			crc = crc<<1 ^ crc>>15*0x1021
		}
	}
	return int(crc) % clusterSlots
}
