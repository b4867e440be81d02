"""Paging: page tables, TLBs and the page walker."""
