"""Serves its folder from a thread for each request, and has curl fetch from it twice."""

import http.server
import subprocess
import threading

server = http.server.ThreadingHTTPServer(("127.0.0.1", 0), http.server.SimpleHTTPRequestHandler)
server.daemon_threads = False
serving = threading.Thread(target=server.serve_forever, args=(0.05,))
serving.start()
for page in ["page.txt", "missing.txt"]:
    address = f"http://127.0.0.1:{server.server_port}/{page}"
    subprocess.run(["curl", "--silent", "--noproxy", "*", address], check=True)
server.shutdown()
serving.join()
server.server_close()
