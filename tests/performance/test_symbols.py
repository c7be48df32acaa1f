from pytest_cbm_savings.performance.symbols import called_functions
from pytest_cbm_savings.records import Symbol
from pytest_cbm_savings.source import Source

FILES = {
    "src/types.ts": "export interface Options {}\nexport class Router {}\n",
    "src/url.ts": "export function unusedLongName() {}\nexport const splitPath = (p) => p\n",
    "src/tested.ts": "export function onlyTested() {}\n",
    "src/one.ts": "export function twice() {}\n",
    "src/two.ts": "export function twice() {}\n",
    "src/app.ts": "export function main() {\n  new Router(splitPath(twice()))\n}\n",
    "src/app.test.ts": "function helper() {}\nonlyTested(main())\n",
}


def test_the_workload_asks_about_functions_that_other_source_calls():
    source = Source(FILES, lambda path: FILES[path].encode())
    assert called_functions(source, python_only=False) == [Symbol("splitPath", "src/url.ts")]
