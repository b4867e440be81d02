enum { BETWEEN = ' ', AFTER = '\n' };
