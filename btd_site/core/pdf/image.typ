// Compiles one SVG alone, so that an error can name it.
#image("/image.svg")
