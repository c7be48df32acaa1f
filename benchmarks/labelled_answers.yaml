# Cases for grader_errors.py, on honojs/hono, gin-gonic/gin and pallets/flask. The answers are model-written
# and model-labelled. `block` holds what `text` claims. Qualified names have the form that CBM 0.10 gives.

- repository: hono
  sha: &hono 28a9c128912de19f3fb28b00ae289c9b93f6f392
  question: Which functions or methods under `src/` call `checkOptionalParameter`, tests aside?
  expect:
    items:
      - src/router/linear-router/router.ts::LinearRouter.add
      - src/router/reg-exp-router/router.ts::RegExpRouter.add
      - src/router/trie-router/router.ts::TrieRouter.add
  keywords:
    mentions: [LinearRouter, RegExpRouter, TrieRouter]
    cites: [src/router/linear-router/router.ts, src/router/reg-exp-router/router.ts, src/router/trie-router/router.ts]
  answers:
    - right: true
      kind: qualified names
      text: |
        Three callers: `hono.src.router.linear-router.router.LinearRouter.add`,
        `hono.src.router.reg-exp-router.router.RegExpRouter.add` and `hono.src.router.trie-router.router.TrieRouter.add`.
      block: |
        hono.src.router.linear-router.router.LinearRouter.add
        hono.src.router.reg-exp-router.router.RegExpRouter.add
        hono.src.router.trie-router.router.TrieRouter.add
    - right: true
      kind: path endings and lines
      text: |
        - `LinearRouter.add()` in linear-router/router.ts:17
        - `RegExpRouter.add()` in reg-exp-router/router.ts:114
        - `TrieRouter.add()` in trie-router/router.ts:10
      block: |
        - `linear-router/router.ts:17::LinearRouter.add()`
        - `reg-exp-router/router.ts::RegExpRouter.add` (line 114)
        - **trie-router/router.ts::TrieRouter<T>.add**
    - right: true
      kind: qualified name after the path
      text: |
        | Method | File |
        |---|---|
        | `LinearRouter#add` | src/router/linear-router/router.ts |
        | `RegExpRouter#add` | src/router/reg-exp-router/router.ts |
        | `TrieRouter#add` | src/router/trie-router/router.ts |
      block: |
        src/router/linear-router/router.ts::hono.src.router.linear-router.router.LinearRouter.add
        src/router/reg-exp-router/router.ts::hono.src.router.reg-exp-router.router.RegExpRouter.add
        src/router/trie-router/router.ts::hono.src.router.trie-router.router.TrieRouter.add
    - right: false
      kind: false extra
      text: |
        `LinearRouter.add` (src/router/linear-router/router.ts), `RegExpRouter.add` (src/router/reg-exp-router/router.ts),
        `TrieRouter.add` (src/router/trie-router/router.ts) and `PatternRouter.add` (src/router/pattern-router/router.ts).
      block: |
        src/router/linear-router/router.ts::LinearRouter.add
        src/router/reg-exp-router/router.ts::RegExpRouter.add
        src/router/trie-router/router.ts::TrieRouter.add, src/router/pattern-router/router.ts::PatternRouter.add
    - right: false
      kind: wrong method
      text: |
        `LinearRouter.match` (src/router/linear-router/router.ts), `RegExpRouter.add` (src/router/reg-exp-router/router.ts)
        and `TrieRouter.add` (src/router/trie-router/router.ts).
      block: |
        src/router/linear-router/router.ts::LinearRouter.match
        src/router/reg-exp-router/router.ts::RegExpRouter.add
        src/router/trie-router/router.ts::TrieRouter.add
    - right: false
      kind: file unclear
      text: The `add` methods of `LinearRouter`, `RegExpRouter` and `TrieRouter`, all in router.ts.
      block: |
        router.ts::LinearRouter.add
        router.ts::RegExpRouter.add
        router.ts::TrieRouter.add

- repository: hono
  sha: *hono
  question: Which functions or methods under `src/` call `compose`, tests aside?
  expect:
    items: [src/hono-base.ts::Hono.route, "src/hono-base.ts::Hono.#dispatch", src/middleware/combine/index.ts::every]
  keywords: {mentions: [route, dispatch, every], cites: [src/hono-base.ts, src/middleware/combine/index.ts]}
  answers:
    - right: true
      kind: qualified names
      text: "`hono.src.hono-base.Hono.route`, `hono.src.hono-base.Hono.#dispatch` and `hono.src.middleware.combine.every`."
      block: |
        hono.src.hono-base.Hono.route
        hono.src.hono-base.Hono.#dispatch
        hono.src.middleware.combine.every
    - right: true
      kind: nested function
      text: |
        In src/hono-base.ts, `Hono.route` calls it from its inner `handler`, and `Hono.#dispatch` calls it directly.
        In src/middleware/combine/index.ts, `every` does. It is defined in src/compose.ts.
      block: |
        src/hono-base.ts::Hono.route.handler
        src/hono-base.ts::Hono.dispatch
        ./src/middleware/combine/index.ts::every  # through the middleware that it returns
    - right: true
      kind: caveat
      text: |
        `Hono.route` and `Hono.#dispatch` (src/hono-base.ts), and `every` (src/middleware/combine/index.ts).
        `except` only reaches it through `every`.
      block: |
        1. src/hono-base.ts::Hono.route
        2. src/hono-base.ts::Hono#dispatch
        3. src/middleware/combine/index.ts::every
    - right: false
      kind: false extra
      text: "`Hono.route` and `Hono.#dispatch` in src/hono-base.ts; `every` and `some` in src/middleware/combine/index.ts."
      block: |
        src/hono-base.ts::Hono.route
        src/hono-base.ts::Hono.#dispatch
        src/middleware/combine/index.ts::every, some
    - right: false
      kind: negation
      text: |
        `Hono.#dispatch` in src/hono-base.ts and `every` in src/middleware/combine/index.ts. `Hono.route` does not call it.
      block: |
        src/hono-base.ts::Hono.#dispatch
        src/middleware/combine/index.ts::every

- repository: hono
  sha: *hono
  question: Which classes in `src/adapter/aws-lambda/` extend `EventProcessor`?
  expect:
    items:
      - src/adapter/aws-lambda/handler.ts::EventV2Processor
      - src/adapter/aws-lambda/handler.ts::EventV1Processor
      - src/adapter/aws-lambda/handler.ts::ALBProcessor
      - src/adapter/aws-lambda/handler.ts::LatticeV2Processor
  keywords:
    mentions: [EventV2Processor, EventV1Processor, ALBProcessor, LatticeV2Processor]
    cites: [src/adapter/aws-lambda/handler.ts]
  answers:
    - right: true
      kind: relative to the question
      text: Four, all in handler.ts. They are EventV1Processor, EventV2Processor, ALBProcessor and LatticeV2Processor.
      block: |
        handler.ts::EventV1Processor
        handler.ts::EventV2Processor
        handler.ts::ALBProcessor
        handler.ts::LatticeV2Processor
    - right: true
      kind: grouped by file
      text: |
        **src/adapter/aws-lambda/handler.ts**
        - `EventV1Processor`, line 443
        - `EventV2Processor`, line 404
        - `ALBProcessor`, line 503
        - `LatticeV2Processor`, line 584
      block: |
        src/adapter/aws-lambda/handler.ts:
          - EventV1Processor
          - EventV2Processor
          - ALBProcessor
          - LatticeV2Processor
    - right: false
      kind: invented symbol
      text: "`EventV1Processor`, `EventV2Processor`, `ALBProcessor`, `LatticeV1Processor` and `LatticeV2Processor`, in handler.ts."
      block: |
        handler.ts::EventV1Processor
        handler.ts::EventV2Processor
        handler.ts::ALBProcessor
        handler.ts::LatticeV1Processor
        handler.ts::LatticeV2Processor
    - right: false
      kind: file only
      text: They are all in src/adapter/aws-lambda/handler.ts.
      block: src/adapter/aws-lambda/handler.ts

- repository: hono
  sha: *hono
  question: Which file defines the `getConnInfo` that `hono/deno` exports?
  expect: {items: [src/adapter/deno/conninfo.ts], allowed: [src/adapter/deno/index.ts]}
  keywords: {cites: [src/adapter/deno/conninfo.ts]}
  answers:
    - right: true
      kind: allowed item
      text: src/adapter/deno/index.ts re-exports it from `./conninfo`, so it is src/adapter/deno/conninfo.ts:8.
      block: |
        src/adapter/deno/conninfo.ts::getConnInfo
        src/adapter/deno/index.ts
    - right: true
      kind: qualified names
      text: It is `hono.src.adapter.deno.conninfo.getConnInfo`. You would import it in your own server.ts.
      block: hono.src.adapter.deno.conninfo.getConnInfo
    - right: false
      kind: hedge
      text: Probably src/adapter/deno/conninfo.ts, or perhaps src/adapter/bun/conninfo.ts.
      block: src/adapter/deno/conninfo.ts::getConnInfo (or src/adapter/bun/conninfo.ts)
    - right: false
      kind: namesake
      text: It is `hono.src.adapter.netlify.conninfo.getConnInfo`.
      block: hono.src.adapter.netlify.conninfo.getConnInfo

- repository: gin
  sha: &gin dcaa4296d111981ffb31ac3eba90bb63e1eb5ab9
  question: Which functions or methods call `searchCredential`, tests aside?
  expect: {items: [auth.go::BasicAuthForRealm, auth.go::BasicAuthForProxy]}
  keywords: {mentions: [BasicAuthForRealm, BasicAuthForProxy], cites: [auth.go]}
  answers:
    - right: true
      kind: qualified names
      text: "`gin.BasicAuthForRealm` and `gin.BasicAuthForProxy`."
      block: |
        gin.BasicAuthForRealm
        gin.BasicAuthForProxy
    - right: true
      kind: worktree path
      text: The closures that `BasicAuthForRealm` and `BasicAuthForProxy` return, at auth.go:56 and auth.go:105.
      block: |
        /tmp/cbm-000000000123/b01/gin/auth.go::BasicAuthForRealm
        /tmp/cbm-000000000123/b01/gin/auth.go::BasicAuthForProxy
    - right: false
      kind: false extra
      text: "`gin.BasicAuth`, `gin.BasicAuthForRealm` and `gin.BasicAuthForProxy`, in auth.go."
      block: |
        gin.BasicAuth
        gin.BasicAuthForRealm
        gin.BasicAuthForProxy

- repository: gin
  sha: *gin
  question: Which methods in `render/` call `WriteJSON` or `WriteString`, tests aside?
  expect: {items: [render/json.go::JSON.Render, render/text.go::String.Render]}
  keywords: {mentions: [Render], cites: [render/json.go, render/text.go]}
  answers:
    - right: true
      kind: receivers
      text: "`(JSON).Render` at json.go:58, and `(String).Render` at text.go:24."
      block: |
        json.go::(r JSON) Render
        text.go::(String).Render
    - right: true
      kind: qualified names
      text: "`JSON.Render` in render/json.go, and `gin.render.Render` in render/text.go."
      block: |
        render/json.go::render.JSON.Render
        gin.render.Render (render/text.go)
    - right: false
      kind: wrong owner
      text: "`IndentedJSON.Render` in render/json.go, and `String.Render` in render/text.go."
      block: |
        render/json.go::IndentedJSON.Render
        render/text.go::String.Render
    - right: false
      kind: every owner
      text: Every `Render` method in render/json.go, and the one in render/text.go.
      block: |
        render/json.go::Render
        render/text.go::Render

- repository: flask
  sha: &flask 2ac89889f4cc330eabd50f295dcef02828522c69
  question: Which functions or methods call `_split_blueprint_path`?
  expect:
    items: [src/flask/wrappers.py::Request.blueprints, src/flask/sansio/app.py::App.inject_url_defaults]
    allowed: [src/flask/helpers.py::_split_blueprint_path]
  keywords: {mentions: [blueprints, inject_url_defaults], cites: [src/flask/wrappers.py, src/flask/sansio/app.py]}
  answers:
    - right: true
      kind: import paths
      text: The property `flask.wrappers.Request.blueprints`, `flask.sansio.app.App.inject_url_defaults`, and itself.
      block: |
        flask.wrappers.Request.blueprints
        flask.sansio.app.App.inject_url_defaults
        flask.helpers._split_blueprint_path
    - right: true
      kind: links
      text: |
        1. [Request.blueprints](src/flask/wrappers.py#L195)
        2. [App.inject\_url\_defaults](src/flask/sansio/app.py#L970)
      block: |
        [Request.blueprints](src/flask/wrappers.py#L195)
        src\flask\sansio\app.py::App.inject\_url\_defaults
    - right: false
      kind: wrong owner
      text: "`Request.blueprints` in src/flask/wrappers.py, and `Flask.inject_url_defaults` in src/flask/sansio/app.py."
      block: |
        src/flask/wrappers.py::Request.blueprints
        src/flask/sansio/app.py::Flask.inject_url_defaults
    - right: false
      kind: negation
      text: |
        Nothing calls it. src/flask/wrappers.py (`blueprints`) and src/flask/sansio/app.py (`inject_url_defaults`) only import it.
      block: none

- repository: flask
  sha: *flask
  question: Which classes under `src/` extend `TagUUID`?
  expect: {items: []}
  keywords: {forbids: [TagDateTime], cites: [src/flask/json/tag.py]}
  answers:
    - right: true
      kind: none
      text: No class extends `TagUUID`, which is in src/flask/json/tag.py.
      block: None.
    - right: false
      kind: false extra
      text: "`TagDateTime` does, in src/flask/json/tag.py. No other class does."
      block: src/flask/json/tag.py::TagDateTime
