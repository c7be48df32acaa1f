// Reads {root, files}, and prints the callers and subtypes that the TypeScript language service resolves.
const fs = require("fs");
const path = require("path");
const ts = require("typescript");

const { root, files } = JSON.parse(fs.readFileSync(0, "utf8"));
const names = files.map((file) => path.join(root, file));
const service = ts.createLanguageService({
  ...ts.sys,
  useCaseSensitiveFileNames: () => true,
  getScriptFileNames: () => names,
  getScriptVersion: () => "0",
  getScriptSnapshot: (name) => ts.ScriptSnapshot.fromString(ts.sys.readFile(name) ?? ""),
  getCurrentDirectory: () => root,
  getDefaultLibFileName: ts.getDefaultLibFilePath,
  getCompilationSettings: () => ({
    target: ts.ScriptTarget.ES2022,
    module: ts.ModuleKind.ESNext,
    moduleResolution: ts.ModuleResolutionKind.Bundler,
    jsx: ts.JsxEmit.Preserve,
    strict: true,
  }),
});
const program = service.getProgram();
const checker = program.getTypeChecker();
const known = { name: `TypeScript ${ts.version}`, definitions: [], callers: {}, subtypes: {} };

function itemOf(declaration) {
  const file = path.relative(root, declaration.getSourceFile().fileName);
  const owner = declaration.parent && ts.isClassLike(declaration.parent) ? `${declaration.parent.name?.text}.` : "";
  return `${file}::${owner}${declaration.name?.getText()}`;
}

function note(table, expression, user) {
  let symbol = checker.getSymbolAtLocation(expression);
  if (symbol && symbol.flags & ts.SymbolFlags.Alias) symbol = checker.getAliasedSymbol(symbol);
  for (const declaration of symbol?.declarations ?? []) {
    if (!ts.findAncestor(declaration.parent, ts.isFunctionLike)) (table[itemOf(declaration)] ??= []).push(user);
  }
}

function visit(node, caller) {
  if (!caller && ts.isFunctionLike(node) && node.body) {
    caller = itemOf(ts.isArrowFunction(node) || ts.isFunctionExpression(node) ? node.parent : node);
    known.definitions.push(caller);
  }
  if (ts.isClassLike(node) || ts.isInterfaceDeclaration(node)) {
    known.definitions.push(itemOf(node));
    for (const base of (node.heritageClauses ?? []).flatMap((clause) => clause.types)) {
      note(known.subtypes, base.expression, itemOf(node));
    }
  }
  if (ts.isCallExpression(node)) note(known.callers, node.expression, caller ?? node.getSourceFile().fileName);
  ts.forEachChild(node, (child) => visit(child, caller));
}

for (const name of names) visit(program.getSourceFile(name));
console.log(JSON.stringify(known));
