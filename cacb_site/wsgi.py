"""The WSGI application, for gunicorn or any other server."""

from django.core.wsgi import get_wsgi_application
from django.db import connections

from cacb_site import bootstrap

bootstrap.start()
# A server may fork after loading this module, and a connection must not be shared.
connections.close_all()
application = get_wsgi_application()
