"""A small repository in six languages, and a way to grade an answer about it."""

from textwrap import dedent

from pytest_cbm_savings import Question
from pytest_cbm_savings.grading.grader import Grader
from pytest_cbm_savings.source import Source

FILES = {
    "shop/__init__.py": "def version(): ...\n",
    "shop/cart.py": """\
        LIMIT = 9


        class Cart:
            def __init__(self): ...

            @cached
            def total(self, rate):
                # Tax comes last.
                def net(line):
                    return line.price
                amount = sum(map(net, self.lines))
                return add_tax(amount)
            # Not part of it.

            def clear(self): ...


        class Basket:
            def total(self): ...


        def checkout(cart):
            return cart.total(0)
        """,
    "shop/prices.py": "def add_tax(amount): ...\ndef quote(): ...\ndef clear(): ...\n",
    "tests/cart.py": "def test_total(): ...\n",
    "web/my-app/index.ts": """\
        export class App<T> {
          constructor() {}
          #route(path: string) {}
          fetch = (request: Request) => this.#route(request.url)
        }
        export const boot = async () => {}
        namespace JSX { export interface Props {} }
        """,
    "web/[id]/my page.js": "Page.prototype.show = function show() {}\nexports.load = () => {}\n",
    "render/json.go": """\
        package render
        type JSON struct{}
        func (r JSON) Render() {}
        func (r *Pure[T]) Render() {}
        func (r JSON) Flush() {}
        """,
    "render/text.go": "package render\nfunc (r Text) Render() {}\nfunc Write() {}\n",
    "src/lib.rs": "struct Pool<T>(T);\nimpl<T> Drop for Pool<T> { fn drop(&mut self) {} }\n"
    "mod tests { fn works() {} }\n",
    "java/com/acme/Till.java": "class Till {\n  Till() {}\n  @Override\n  int sum() { return 0; }\n}\n",
    "c/pool.c": "static char *copy(const char *s) { return 0; }\n",
    "lib/order.rb": "class Order\n  def ship\n  end\nend\n",
    "Makefile": "all:\n",
}
FILES = {path: dedent(text) for path, text in FILES.items()}


def source_of(files=FILES):
    return Source(files, lambda path: files[path].encode())


def block(*lines):
    return "\n".join(["```answer", *lines, "```"])


def grade(answer, question="Who calls `add_tax`?", files=FILES, **expect):
    return Grader(source_of(files), "store").grade(Question(question, expect=expect), answer)
