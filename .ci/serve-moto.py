"""Serves moto on a free loopback port, and writes the port to the file named first."""

import logging
import sys
from pathlib import Path
from types import SimpleNamespace

from moto.dynamodb import exceptions
from moto.dynamodb.models.utilities import dynamo_json_dump
from moto.moto_server.werkzeug_app import DomainDispatcherApplication, create_backend_app
from werkzeug.serving import make_server

# moto 5.1 crashes when a failed condition returns an item with binary in it. Its answers' encoder can write one.
exceptions.json = SimpleNamespace(dumps=dynamo_json_dump)

logging.getLogger("werkzeug").setLevel(logging.ERROR)
# One thread, since moto takes no lock around a conditional write or a transaction.
server = make_server("127.0.0.1", 0, DomainDispatcherApplication(create_backend_app), threaded=False)
Path(sys.argv[1]).write_text(str(server.port))
server.serve_forever()
