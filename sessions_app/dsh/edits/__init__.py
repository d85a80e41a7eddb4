"""What logs prove about the changes that sessions made to files, and how to take those changes back."""
