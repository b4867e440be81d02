"""The picture of the heap: where its boxes and arrows go, and how it is drawn."""
