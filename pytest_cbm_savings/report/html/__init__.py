"""The report as one offline page. Only `page` imports Jinja2, so import it late."""
