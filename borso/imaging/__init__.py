"""From a file to upright sRGB pixels, previews, and the illustrations on a page."""
