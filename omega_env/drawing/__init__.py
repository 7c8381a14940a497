"""A scene, which describes a picture and knows no game, and how it is laid out as SVG."""
