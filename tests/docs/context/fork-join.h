enum { MAX_CHILDREN = 16 };

extern const struct node {
  const struct node *left, *right;
  long value;
} * root;

struct directory {
  int size;
  const struct directory *child[MAX_CHILDREN];
};
