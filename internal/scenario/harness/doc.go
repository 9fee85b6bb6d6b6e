// Package harness is what the scenario tests share.
//
// A test runs in a [World]: a key prefix of its own on a [Deployment], which is no Redis, one
// server, a Cluster or a Sentinel. It starts a [Node] for each process that it stands for, and wraps
// its fixtures' decorators around a source that embeds [Source]. To force a schedule, it holds a
// call in the source with a [Hook] or with [During], or holds a command in a [Proxy].
//
// A package that uses the shared deployments calls [Main] from its TestMain.
package harness
