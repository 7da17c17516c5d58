"""Ask a server for replies over HTTP. The embedded model is such a server too."""
