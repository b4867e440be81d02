/* One load and one store, to see what the compiler adds to them. */
void bump(int *counter) {
    *counter = *counter + 1;
}

int main(void) {
    static int counter;
    bump(&counter);
    return 0;
}
