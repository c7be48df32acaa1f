"""Random programs, whose true answers are known from how they were made."""

import random

BRACES = "{head} {{\n{body}\n}}\n"
# A file, an import, the head of a function, a whole function and a call.
FORMS = {
    "py": ("{}", "from .{file} import {name}\n", "def {}(x):", "{head}\n{body}\n", "{name}"),
    "js": ("{}", "import {{ {name} }} from './{file}'\n", "export function {}(x)", BRACES, "{name}"),
    "tsx": ("{}", "import {{ {name} }} from './{file}'\n", "export const {} = (x: any) =>", BRACES, "{name}"),
    "go": ("package a\n{}", "", "func {}(x int)", BRACES, "{name}"),
    "rs": ("{}", "use super::{file}::{name};\n", "pub fn {}(mut x: u8)", BRACES, "{name}"),
    "java": ("class {file} {{\n{}}}\n", "", "static int {}(int x)", BRACES, "{file}.{name}"),
    "c": ("{}", "int {name}(int x);\n", "int {}(int x)", BRACES, "{name}"),
}


class Program:
    def __init__(self, suffix, seed):
        chance = random.Random(seed)
        self.home = {f"step_{n}": f"part{chance.randrange(12)}" for n in range(70)}
        self.path = {name: f"src/{file}.{suffix}" for name, file in self.home.items()}
        names = list(self.home)
        self.calls = {a: [b for b in names if a != b and chance.random() < 0.025] for a in names}
        whole, importing, head, function, call = FORMS[suffix]
        self.code, self.files = {}, {}
        for name in names:
            targets = [call.format(name=other, file=self.home[other]) for other in self.calls[name]]
            lines = [f"    x = {each}(x);" for each in ["first", *targets, "second", "last"]]
            self.code[name] = function.format(head=head.format(name), body="\n".join(lines))
        for file in set(self.home.values()):
            own = [name for name in names if self.home[name] == file]
            foreign = sorted({other for name in own for other in self.calls[name]}.difference(own))
            text = "".join(importing.format(name=name, file=self.home[name]) for name in foreign)
            self.files[self.path[own[0]]] = whole.format(text + "".join(map(self.code.get, own)), file=file)

    def item(self, name):
        owner = f"{self.home[name]}." if self.path[name].endswith(".java") else ""
        return f"{self.path[name]}::{owner}{name}"

    def callers(self, names):
        return {caller for caller, called in self.calls.items() if names.intersection(called)}

    def answer(self, target):
        name = target.get("symbol", "").rpartition(".")[2]
        match target["kind"]:
            case "definition":
                return {self.path[name]}
            case "source":
                return {self.item(name)}
            case "calling-files":
                return {self.path[each] for each in self.callers({name})}
            case "functions":
                return {self.item(each) for each, path in self.path.items() if path == target["file"]}
            case "classes":
                return {f"{self.path[each]}::{file}" for each, file in self.home.items()}
        reached = {name}
        for _ in range(
            {"callers": 1, "two-hop-callers": 2, "three-hop-callers": 3, "reach": 70}[target["kind"]]
        ):
            reached |= self.callers(reached)
        return set(map(self.item, reached - {name}))
