"""The pages: plain ES modules and CSS over the public REST API."""
