"""One module per stage: it declares its settings and files, calls the library, and writes."""
