/* A search tree: many small blocks with one escape each. Takes the number of keys. */
#include <stdio.h>
#include <stdlib.h>

struct node { struct node *left, *right; int key, count; };

static struct node *insert(struct node *node, int key) {
    if (!node) {
        node = malloc(sizeof *node);
        node->left = node->right = NULL;
        node->key = key;
        node->count = 1;
    } else if (key < node->key) node->left = insert(node->left, key);
    else if (key > node->key) node->right = insert(node->right, key);
    else node->count++;
    return node;
}

static int height(const struct node *node) {
    if (!node) return 0;
    int left = height(node->left), right = height(node->right);
    return 1 + (left > right ? left : right);
}

static long total(const struct node *node) {
    return node ? total(node->left) + (long)node->key * node->count + total(node->right) : 0;
}

static void destroy(struct node *node) {
    if (!node) return;
    destroy(node->left);
    destroy(node->right);
    free(node);
}

int main(int argc, char **argv) {
    int keys = argc > 1 ? atoi(argv[1]) : 200;
    struct node *root = NULL;
    for (int i = 0; i < keys; i++) root = insert(root, rand() % 1000);
    printf("%d keys: height %d, total %ld\n", keys, height(root), total(root));
    destroy(root);
    return 0;
}
