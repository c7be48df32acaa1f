"""What the tests share: a small repository, a scripted model server, and a way to run the plugin."""
