"""Finding faces and their points, with MediaPipe's networks run in LiteRT."""
