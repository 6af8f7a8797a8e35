"""`samebits compare MODEL [MODEL]`: saved models, layer by layer, on any runtime."""
