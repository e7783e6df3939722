extern void *key;
int look_up(void *key, void **row);
void print_row(void *row);
int complain(const char *text);
