/* A red-black tree, which never needed contiguous memory. The argument is the number of keys. */
#include <stdio.h>
#include <stdlib.h>

struct node { struct node *child[2]; unsigned key; int is_red; };

static int is_red(struct node *node) { return node && node->is_red; }

/* Lift the child on one side above its parent. */
static struct node *rotate(struct node *node, int side) {
    struct node *child = node->child[side];
    node->child[side] = child->child[!side];
    child->child[!side] = node;
    child->is_red = node->is_red;
    node->is_red = 1;
    return child;
}

/* Red links lean left. */
static struct node *insert(struct node *node, unsigned key) {
    if (!node) {
        node = calloc(1, sizeof *node);
        node->key = key, node->is_red = 1;
        return node;
    }
    node->child[key > node->key] = insert(node->child[key > node->key], key);
    if (is_red(node->child[1]) && !is_red(node->child[0])) node = rotate(node, 1);
    if (is_red(node->child[0]) && is_red(node->child[0]->child[0])) node = rotate(node, 0);
    if (is_red(node->child[0]) && is_red(node->child[1]))
        node->is_red = 1, node->child[0]->is_red = node->child[1]->is_red = 0;
    return node;
}

static unsigned walk(struct node *node, unsigned hash) {
    return node ? walk(node->child[1], walk(node->child[0], hash) * 31 + node->key) : hash;
}

static void destroy(struct node *node) {
    if (!node) return;
    destroy(node->child[0]);
    destroy(node->child[1]);
    free(node);
}

int main(int argc, char **argv) {
    struct node *root = NULL;
    unsigned random = 1;
    for (int left = argc > 1 ? atoi(argv[1]) : 40; left; left--) {
        root = insert(root, (random = random * 1664525 + 1013904223) >> 8);
        root->is_red = 0;
    }
    printf("%u\n", walk(root, 0));
    destroy(root);
    return 0;
}
