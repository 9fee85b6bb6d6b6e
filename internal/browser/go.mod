module github.com/cachegen/cachegen/internal/browser

go 1.26.0

require (
	github.com/go-rod/rod v0.116.2
	github.com/cachegen/cachegen v0.0.0
)

require (
	github.com/allegro/bigcache/v3 v3.1.0 // indirect
	github.com/aymanbagabas/go-udiff v0.2.0 // indirect
	github.com/cespare/xxhash/v2 v2.3.0 // indirect
	github.com/maypok86/otter/v2 v2.4.0 // indirect
	github.com/redis/go-redis/v9 v9.24.0 // indirect
	github.com/ysmood/gson v0.7.3 // indirect
	go.uber.org/atomic v1.12.0 // indirect
	golang.org/x/mod v0.41.0 // indirect
	golang.org/x/sync v0.23.0 // indirect
	golang.org/x/sys v0.50.0 // indirect
	golang.org/x/time v0.3.0 // indirect
	golang.org/x/tools v0.50.0 // indirect
)

replace github.com/cachegen/cachegen => ../..

tool github.com/cachegen/cachegen/cmd/cachegen
