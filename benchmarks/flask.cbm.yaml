# Twenty questions on pallets/flask at 85c5d93. Symbols were drawn at random from those that src/ defines once,
# and each expectation was computed from the source with Python's ast module.
- id: definition-has_static_folder
  question: In which file is has_static_folder defined?
  dimension: definition
  expect:
    cites: [src/flask/sansio/scaffold.py]
  target: {kind: definition, symbol: has_static_folder}
- id: callers-full_dispatch_request
  question: Which functions call full_dispatch_request?
  dimension: relationship
  expect:
    mentions: [test_bad_environ_raises_bad_request, test_environ_for_valid_idna_completes, wsgi_app]
    cites: [src/flask/app.py, tests/test_reqctx.py]
  target: {kind: callers, symbol: full_dispatch_request}
- id: source-find_error_handler
  question: Show the source of _find_error_handler.
  dimension: retrieval
  expect:
    mentions: [return None]
    cites: [src/flask/sansio/app.py]
  target: {kind: source, symbol: _find_error_handler}
- id: definition-TagTuple
  question: In which file is TagTuple defined?
  dimension: definition
  expect:
    cites: [src/flask/json/tag.py]
  target: {kind: definition, symbol: TagTuple}
- id: callers-test_cli_runner
  question: Which functions call test_cli_runner?
  dimension: relationship
  expect:
    mentions: [runner, test_cli_blueprints, test_cli_custom_obj, test_cli_empty, test_cli_invoke, test_cli_runner_class]
    cites: [examples/tutorial/tests/conftest.py, tests/test_cli.py, tests/test_testing.py]
  target: {kind: callers, symbol: test_cli_runner}
- id: source-request_context
  question: Show the source of request_context.
  dimension: retrieval
  expect:
    mentions: ['return RequestContext(self, environ)']
    cites: [src/flask/app.py]
  target: {kind: source, symbol: request_context}
- id: definition-SessionInterface
  question: In which file is SessionInterface defined?
  dimension: definition
  expect:
    cites: [src/flask/sessions.py]
  target: {kind: definition, symbol: SessionInterface}
- id: callers-register_error_handler
  question: Which functions call register_error_handler?
  dimension: relationship
  expect:
    mentions: [decorator, test_blueprint_specific_user_error_handling, test_error_handler_no_match]
    cites: [src/flask/sansio/scaffold.py, tests/test_blueprints.py, tests/test_user_error_handler.py]
  target: {kind: callers, symbol: register_error_handler}
- id: source-jinja_env
  question: Show the source of jinja_env.
  dimension: retrieval
  expect:
    mentions: [return self.create_jinja_environment()]
    cites: [src/flask/sansio/app.py]
  target: {kind: source, symbol: jinja_env}
- id: definition-FlaskCliRunner
  question: In which file is FlaskCliRunner defined?
  dimension: definition
  expect:
    cites: [src/flask/testing.py]
  target: {kind: definition, symbol: FlaskCliRunner}
- id: callers-template_test
  question: Which functions call template_test?
  dimension: relationship
  expect:
    mentions: [test_template_test, test_template_test_with_name, test_template_test_with_name_and_template, test_template_test_with_template]
    cites: [tests/test_templating.py]
  target: {kind: callers, symbol: template_test}
- id: source-teardown_app_request
  question: Show the source of teardown_app_request.
  dimension: retrieval
  expect:
    mentions: [return f]
    cites: [src/flask/sansio/blueprints.py]
  target: {kind: source, symbol: teardown_app_request}
- id: definition-ScriptInfo
  question: In which file is ScriptInfo defined?
  dimension: definition
  expect:
    cites: [src/flask/cli.py]
  target: {kind: definition, symbol: ScriptInfo}
- id: callers-show_server_banner
  question: Which functions call show_server_banner?
  dimension: relationship
  expect:
    mentions: [run, run_command]
    cites: [src/flask/app.py, src/flask/cli.py]
  target: {kind: callers, symbol: show_server_banner}
- id: source-make_setup_state
  question: Show the source of make_setup_state.
  dimension: retrieval
  expect:
    mentions: ['return BlueprintSetupState(self, app, options, first_registration)']
    cites: [src/flask/sansio/blueprints.py]
  target: {kind: source, symbol: make_setup_state}
- id: definition-test_request_context
  question: In which file is test_request_context defined?
  dimension: definition
  expect:
    cites: [src/flask/app.py]
  target: {kind: definition, symbol: test_request_context}
- id: callers-add_template_filter
  question: Which functions call add_template_filter?
  dimension: relationship
  expect:
    mentions: [decorator, test_add_template_filter, test_add_template_filter_with_name, test_add_template_filter_with_name_and_template, test_add_template_filter_with_template]
    cites: [src/flask/sansio/app.py, tests/test_templating.py]
  target: {kind: callers, symbol: add_template_filter}
- id: source-app_url_value_preprocessor
  question: Show the source of app_url_value_preprocessor.
  dimension: retrieval
  expect:
    mentions: [return f]
    cites: [src/flask/sansio/blueprints.py]
  target: {kind: source, symbol: app_url_value_preprocessor}
- id: definition-TaggedJSONSerializer
  question: In which file is TaggedJSONSerializer defined?
  dimension: definition
  expect:
    cites: [src/flask/json/tag.py]
  target: {kind: definition, symbol: TaggedJSONSerializer}
- id: callers-called_with_wrong_args
  question: Which functions call _called_with_wrong_args?
  dimension: relationship
  expect:
    mentions: [find_app_by_string, find_best_app]
    cites: [src/flask/cli.py]
  target: {kind: callers, symbol: _called_with_wrong_args}

