"""Methods for `Project.faulty_cbm` that give the stand-in a daemon's log and diagnostics, in CBM's forms."""

# Counters are written late, as CBM writes them. `EXTRA` adds calls that nobody made.
DAEMON = """
    EXTRA = count = 0

    def __init__(self, cache):
        super().__init__(cache)
        self.logs = cache / "logs"
        self.snapshot = Path(os.environ.get("TMPDIR", cache), f"snap-{os.getpid()}")
        self.logs.mkdir(parents=True, exist_ok=True)
        self.log(f"level=info msg=daemon.start pid={os.getpid()}")
        if os.environ.get("CBM_DIAGNOSTICS") == "1":
            import atexit, json
            self.snapshot.mkdir()
            paths = {name: str(self.snapshot / f"{name}.json") for name in ("snapshot", "trajectory")}
            start = {"level": "control", "event": "diagnostics.start", **paths, "interval_s": "1"}
            self.log(json.dumps(start))
            atexit.register((self.snapshot / "snapshot.json").unlink)
            self.flush(0)

    def log(self, line):
        with (self.logs / "cbm-daemon.log").open("a") as file:
            print(line, file=file)

    def flush(self, count):
        if self.snapshot.exists():
            (self.snapshot / "new").write_text('{"query_count": %d, "pid": %d}' % (count, os.getpid()))
            (self.snapshot / "new").replace(self.snapshot / "snapshot.json")

    def call(self, tool, arguments):
        import threading
        known = bool(self._projects.names())
        try:
            return super().call(tool, arguments)
        finally:
            self.count += 1 + self.EXTRA
            if tool == "index_repository" and os.environ.get("CBM_PROFILE") == "1":
                path = self.logs / f"worker-{time.time_ns()}"
                route = "incremental.noop" if known else "pipeline.route path=full"
                path.write_text(f"level=info msg={route}")
                self.log(f"level=info msg=index.supervisor.profile_log log={path}")
            self.log(f"level=info msg=mcp.request method=tools/call tool={tool} status=ok duration_ms=7")
            if timer := getattr(self, "timer", None):
                timer.cancel()
            self.timer = threading.Timer(0.3, self.flush, [self.count])
            self.timer.daemon = True
            self.timer.start()
    """
