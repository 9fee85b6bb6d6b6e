package analyzer

import (
	"go/ast"
	"go/types"
	"slices"

	"golang.org/x/tools/go/analysis"
	"golang.org/x/tools/go/analysis/passes/ctrlflow"
	"golang.org/x/tools/go/cfg"
	"golang.org/x/tools/go/types/typeutil"
)

const withTx = "github.com/cachegen/cachegen/runtime/cache.WithTx"

// checkTransactions reports each cache.WithTx whose func can be left uncalled.
func checkTransactions(pass *analysis.Pass) {
	graphs := pass.ResultOf[ctrlflow.Analyzer].(*ctrlflow.CFGs)
	for _, file := range pass.Files {
		for node := range ast.Preorder(file) {
			switch fn := node.(type) {
			case *ast.FuncDecl:
				if fn.Body != nil && fn.Name.Name != "_" {
					function{pass, fn.Body, graphs.FuncDecl(fn)}.check()
				}
			case *ast.FuncLit:
				function{pass, fn.Body, graphs.FuncLit(fn)}.check()
			}
		}
	}
}

type function struct {
	pass  *analysis.Pass
	body  *ast.BlockStmt
	graph *cfg.CFG // may be nil
}

func (f function) check() {
	if f.graph == nil {
		return
	}
	for _, block := range f.graph.Blocks {
		for i, node := range block.Nodes {
			call, target := f.begins(node)
			if call == nil {
				continue
			}
			const loss = "so the transaction's writes are not evicted; defer it on the next line"
			name, _ := target.(*ast.Ident)
			if target == nil || name != nil && name.Name == "_" {
				f.pass.ReportRangef(call, "the func that cache.WithTx returns is dropped, %s", loss)
				continue
			}
			// A field, a result or a variable of an outer function may be called by others.
			done := f.pass.TypesInfo.ObjectOf(name)
			if done == nil || done.Pos() < f.body.Pos() || done.Pos() > f.body.End() || f.captures(done, call) {
				continue
			}
			if exit := f.exitWithout(done, block, i+1, map[*cfg.Block]bool{}); exit != nil {
				f.pass.ReportRangef(call, "%s is not called on the path to line %d, %s", name.Name, f.pass.Fset.Position(exit.Pos()).Line, loss)
			}
		}
	}
}

// begins returns the call of WithTx that a statement is or assigns, and where its func goes.
func (f function) begins(node ast.Node) (call *ast.CallExpr, target ast.Expr) {
	var value ast.Expr
	switch node := node.(type) {
	case *ast.ExprStmt:
		value = node.X
	case *ast.AssignStmt:
		if len(node.Lhs) == 2 && len(node.Rhs) == 1 {
			value, target = node.Rhs[0], node.Lhs[1]
		}
	case *ast.ValueSpec:
		if len(node.Names) == 2 && len(node.Values) == 1 {
			value, target = node.Values[0], node.Names[1]
		}
	}
	if call, ok := ast.Unparen(value).(*ast.CallExpr); ok {
		if fn := typeutil.StaticCallee(f.pass.TypesInfo, call); fn != nil && fn.FullName() == withTx {
			return call, target
		}
	}
	return nil, nil
}

// exitWithout returns a return statement that is reached from that node of a block with no use of done.
func (f function) exitWithout(done types.Object, block *cfg.Block, from int, seen map[*cfg.Block]bool) *ast.ReturnStmt {
	if slices.ContainsFunc(block.Nodes[from:], func(node ast.Node) bool { return f.uses(node, done) }) {
		return nil
	}
	for _, next := range block.Succs {
		if !seen[next] {
			seen[next] = true
			if exit := f.exitWithout(done, next, 0, seen); exit != nil {
				return exit
			}
		}
	}
	return block.Return()
}

// uses takes handing the func to other code as calling it, but not an assignment to it or to _.
func (f function) uses(node ast.Node, done types.Object) bool {
	if assign, ok := node.(*ast.AssignStmt); ok {
		for i, value := range assign.Rhs {
			_, isName := value.(*ast.Ident)
			if target, ok := assign.Lhs[i].(*ast.Ident); (!ok || target.Name != "_" || !isName) && f.uses(value, done) {
				return true
			}
		}
		return false
	}
	for inner := range ast.Preorder(node) {
		if name, ok := inner.(*ast.Ident); ok && f.pass.TypesInfo.Uses[name] == done {
			return true
		}
	}
	return false
}

// captures reports whether a function literal ahead of the call uses done, as a deferred one may.
func (f function) captures(done types.Object, call *ast.CallExpr) bool {
	for node := range ast.Preorder(f.body) {
		if literal, ok := node.(*ast.FuncLit); ok && literal.Pos() < call.Pos() && f.uses(literal, done) {
			return true
		}
	}
	return false
}
