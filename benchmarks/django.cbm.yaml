# Questions on Django 5.2.7, made in the same way as flask.cbm.yaml, from the symbols that django/ defines once.
- id: definition-executemany
  question: In which file is _executemany defined?
  dimension: definition
  expect:
    cites: [django/db/backends/utils.py]
  target: {kind: definition, symbol: _executemany}
- id: callers-get_protocol
  question: Which functions call get_protocol?
  dimension: relationship
  expect:
    mentions: [get_urls, test_get_protocol_default, test_get_protocol_defined_in_constructor, test_get_protocol_passed_as_argument]
    cites: [django/contrib/sitemaps/__init__.py, tests/sitemaps_tests/test_generic.py]
  target: {kind: callers, symbol: get_protocol}
- id: source-gdal_full_version
  question: Show the source of gdal_full_version.
  dimension: retrieval
  expect:
    mentions: [return _version_info(b"")]
    cites: [django/contrib/gis/gdal/libgdal.py]
  target: {kind: source, symbol: gdal_full_version}
- id: definition-DistanceLTLookup
  question: In which file is DistanceLTLookup defined?
  dimension: definition
  expect:
    cites: [django/contrib/gis/db/models/lookups.py]
  target: {kind: definition, symbol: DistanceLTLookup}
- id: callers-can_filter
  question: Which functions call can_filter?
  dimension: relationship
  expect:
    mentions: [__or__, __xor__, get]
    cites: [django/db/models/query.py]
  target: {kind: callers, symbol: can_filter}
- id: source-get_argtypes
  question: Show the source of _get_argtypes.
  dimension: retrieval
  expect:
    mentions: [return self.cfunc.argtypes]
    cites: [django/contrib/gis/geos/prototypes/threadsafe.py]
  target: {kind: source, symbol: _get_argtypes}
- id: definition-DateTimeRangeContains
  question: In which file is DateTimeRangeContains defined?
  dimension: definition
  expect:
    cites: [django/contrib/postgres/fields/ranges.py]
  target: {kind: definition, symbol: DateTimeRangeContains}
- id: callers-split_domain_port
  question: Which functions call split_domain_port?
  dimension: relationship
  expect:
    mentions: [_get_site_by_request, assertRedirects, get_host, test_split_domain_port]
    cites: [django/contrib/sites/models.py, django/http/request.py, django/test/testcases.py, tests/requests_tests/tests.py]
  target: {kind: callers, symbol: split_domain_port}
- id: source-check_min_num
  question: Show the source of _check_min_num.
  dimension: retrieval
  expect:
    mentions: ['return []']
    cites: [django/contrib/admin/checks.py]
  target: {kind: source, symbol: _check_min_num}
- id: definition-check_middleware
  question: In which file is check_middleware defined?
  dimension: definition
  expect:
    cites: [django/contrib/auth/checks.py]
  target: {kind: definition, symbol: check_middleware}
- id: callers-set_payload
  question: Which functions call set_payload?
  dimension: relationship
  expect:
    mentions: [_create_mime_attachment, set_payload, test_attach_rfc822_message]
    cites: [django/core/mail/message.py, tests/mail/tests.py]
  target: {kind: callers, symbol: set_payload}
- id: source-get_ext_ring
  question: Show the source of _get_ext_ring.
  dimension: retrieval
  expect:
    mentions: ['return self[0]']
    cites: [django/contrib/gis/geos/polygon.py]
  target: {kind: source, symbol: _get_ext_ring}
- id: definition-OperationSerializer
  question: In which file is OperationSerializer defined?
  dimension: definition
  expect:
    cites: [django/db/migrations/serializer.py]
  target: {kind: definition, symbol: OperationSerializer}
- id: callers-get_messages
  question: Which functions call get_messages?
  dimension: relationship
  expect:
    mentions: [assertMessages, messages]
    cites: [django/contrib/messages/context_processors.py, django/contrib/messages/test.py]
  target: {kind: callers, symbol: get_messages}
- id: source-unpickle_lazyobject
  question: Show the source of unpickle_lazyobject.
  dimension: retrieval
  expect:
    mentions: [return wrapped]
    cites: [django/utils/functional.py]
  target: {kind: source, symbol: unpickle_lazyobject}
- id: definition-upload_complete
  question: In which file is upload_complete defined?
  dimension: definition
  expect:
    cites: [django/core/files/uploadhandler.py]
  target: {kind: definition, symbol: upload_complete}
- id: callers-relabel_aliases
  question: Which functions call relabel_aliases?
  dimension: relationship
  expect:
    mentions: [change_aliases, combine, relabel_aliases, relabeled_clone]
    cites: [django/db/models/sql/query.py, django/db/models/sql/where.py]
  target: {kind: callers, symbol: relabel_aliases}
- id: source-get_format
  question: Show the source of get_format.
  dimension: retrieval
  expect:
    mentions: [return val]
    cites: [django/utils/formats.py]
  target: {kind: source, symbol: get_format}
- id: definition-PostGISBinaryDumper
  question: In which file is PostGISBinaryDumper defined?
  dimension: definition
  expect:
    cites: [django/contrib/gis/db/backends/postgis/base.py]
  target: {kind: definition, symbol: PostGISBinaryDumper}
- id: callers-validate_host
  question: Which functions call validate_host?
  dimension: relationship
  expect:
    mentions: [assertRedirects, get_host]
    cites: [django/http/request.py, django/test/testcases.py]
  target: {kind: callers, symbol: validate_host}
- id: source-get_response_async
  question: Show the source of _get_response_async.
  dimension: retrieval
  expect:
    mentions: [return response]
    cites: [django/core/handlers/base.py]
  target: {kind: source, symbol: _get_response_async}

