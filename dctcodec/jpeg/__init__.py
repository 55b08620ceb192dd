"""The JPEG file format (ITU-T T.81). Nothing here knows of backends."""
