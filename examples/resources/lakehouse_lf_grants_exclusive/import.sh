terraform import lakehouse_lf_grants_exclusive.finance 'database=finance'
