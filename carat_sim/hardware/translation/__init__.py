"""Address translation: TLBs, page walks and page tables, which any scheme can hold."""
