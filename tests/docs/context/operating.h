extern filch_executor *executor;
extern const char *text;
extern FILE *response;
