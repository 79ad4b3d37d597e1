"""usage: render.py FOLDER QUERY

Prints what graphite-web's /render gives for the whisper files of a support.backends.Carbon.
"""

import os
import sys
import types


def main(folder, query):
    # Stands in for the system's /etc/graphite/local_settings.py.
    local = types.ModuleType("local_settings")
    vars(local).update(
        SECRET_KEY="nothing is served",
        TIME_ZONE="UTC",
        STORAGE_DIR=folder,
        LOG_DIR=folder,
        CONF_DIR=folder,
        WHISPER_DIR=f"{folder}/whisper",
        CARBONLINK_HOSTS=[],
        TAGDB="graphite.tags.base.DummyTagDB",
    )
    sys.modules[local.__name__] = local
    os.environ["DJANGO_SETTINGS_MODULE"] = "graphite.settings"

    import django
    from django.test import RequestFactory

    django.setup()
    from graphite.render.views import renderView

    response = renderView(RequestFactory().get(f"/render?{query}"))
    assert response.status_code == 200, response.content
    sys.stdout.buffer.write(response.content)


if __name__ == "__main__":
    main(*sys.argv[1:])
