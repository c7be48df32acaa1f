// Reads {root, files}, and prints the callers and implementers that go/types resolves.
// Files under every build tag are read. Dependencies are not needed: what they define stays unknown.
package main

import (
	"encoding/json"
	"go/ast"
	"go/importer"
	"go/parser"
	"go/token"
	"go/types"
	"os"
	"path"
	"regexp"
	"runtime"
	"strings"
)

type loader struct {
	module   string
	set      *token.FileSet
	files    map[string][]*ast.File
	packages map[string]*types.Package
	info     *types.Info
	standard types.Importer
}

func (l *loader) Import(name string) (*types.Package, error) {
	if l.files[name] == nil {
		if strings.Contains(strings.Split(name, "/")[0], ".") {
			return nil, os.ErrNotExist
		}
		return l.standard.Import(name)
	}
	if l.packages[name] == nil {
		config := types.Config{Importer: l, Error: func(error) {}}
		l.packages[name], _ = config.Check(name, l.set, l.files[name], l.info)
	}
	return l.packages[name], nil
}

func (l *loader) item(object types.Object) string {
	owner := ""
	if function, ok := object.(*types.Func); ok && function.Signature().Recv() != nil {
		receiver := types.TypeString(function.Signature().Recv().Type(), func(*types.Package) string { return "" })
		owner = strings.Split(strings.TrimPrefix(receiver, "*"), "[")[0] + "."
	}
	return l.set.Position(object.Pos()).Filename + "::" + owner + object.Name()
}

// Whether the type implements the interface with no help from an embedded type.
func declares(named types.Type, wanted *types.Interface) bool {
	for method := range wanted.Methods() {
		found, steps, _ := types.LookupFieldOrMethod(named, true, method.Pkg(), method.Name())
		if found == nil || len(steps) > 1 || !types.Identical(found.Type(), method.Type()) {
			return false
		}
	}
	return !types.IsInterface(named)
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func main() {
	var given struct {
		Root  string
		Files []string
	}
	must(0, json.NewDecoder(os.Stdin).Decode(&given))
	manifest := must(os.ReadFile(path.Join(given.Root, "go.mod")))
	l := &loader{
		module:   string(regexp.MustCompile(`module (\S+)`).FindSubmatch(manifest)[1]),
		set:      token.NewFileSet(),
		files:    map[string][]*ast.File{},
		packages: map[string]*types.Package{},
		info:     &types.Info{Defs: map[*ast.Ident]types.Object{}, Uses: map[*ast.Ident]types.Object{}},
	}
	l.standard = importer.ForCompiler(l.set, "source", nil)
	for _, name := range given.Files {
		file := must(parser.ParseFile(l.set, name, must(os.ReadFile(path.Join(given.Root, name))), 0))
		key := path.Join(l.module, path.Dir(name))
		l.files[key] = append(l.files[key], file)
	}
	definitions, callers, subtypes := []string{}, map[string][]string{}, map[string][]string{}
	var named []types.Object
	for name, files := range l.files {
		scope := must(l.Import(name)).Scope()
		for _, each := range scope.Names() {
			if object, ok := scope.Lookup(each).(*types.TypeName); ok {
				named = append(named, object)
				definitions = append(definitions, l.item(object))
			}
		}
		for _, file := range files {
			for _, declaration := range file.Decls {
				caller := l.set.Position(file.Pos()).Filename
				if function, ok := declaration.(*ast.FuncDecl); ok && l.info.Defs[function.Name] != nil {
					caller = l.item(l.info.Defs[function.Name])
					definitions = append(definitions, caller)
				}
				ast.Inspect(declaration, func(node ast.Node) bool {
					if call, ok := node.(*ast.CallExpr); ok {
						name, _ := call.Fun.(*ast.Ident)
						if selector, ok := call.Fun.(*ast.SelectorExpr); ok {
							name = selector.Sel
						}
						if called, ok := l.info.Uses[name].(*types.Func); ok {
							callers[l.item(called)] = append(callers[l.item(called)], caller)
						}
					}
					return true
				})
			}
		}
	}
	for _, parent := range named {
		if wanted, ok := parent.Type().Underlying().(*types.Interface); ok {
			for _, child := range named {
				if declares(child.Type(), wanted) {
					subtypes[l.item(parent)] = append(subtypes[l.item(parent)], l.item(child))
				}
			}
		}
	}
	must(0, json.NewEncoder(os.Stdout).Encode(map[string]any{
		"name": "go/types of " + runtime.Version(), "definitions": definitions, "callers": callers, "subtypes": subtypes,
	}))
}
