# total QUANTITY CENTS prints the price of an order, in cents.
total() {
	echo $(($1 * $2))
}

# dollars CENTS prints an amount as people read it.
dollars() {
	printf '$%d.%d\n' $(($1 / 100)) $(($1 % 100))
}
