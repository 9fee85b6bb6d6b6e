package engine_test

import "context"

//go:generate go tool cachegen

//cache:config rows ttl=1h
type Accounts interface {
	//cache:cacheable name=balances reads=accounts.id(id) stale=1h
	Balance(ctx context.Context, id int64) (int64, error)
	//cache:cacheable name=ownBalances reads=accounts.id(id) remote=off
	OwnBalance(ctx context.Context, id int64) (int64, error)
	//cache:cacheable name=exactBalances reads=accounts.id(id) local=off
	ExactBalance(ctx context.Context, id int64) (int64, error)

	Deposit(ctx context.Context, id int64) error
}
