"""The live view in a browser, and the server that the teach page shares."""

from streamshape.extras import import_extra

for _module in ("flask", "waitress"):
    import_extra(_module, "web", "the web page")
