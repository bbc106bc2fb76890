"""Files in and out: text, tables, documents, Arrow and downloads."""
